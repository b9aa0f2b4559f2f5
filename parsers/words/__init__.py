"""List the words of bylines and quote headers in many languages."""
