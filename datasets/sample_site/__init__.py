"""Hold the invented threads that `replytree demo` serves."""
