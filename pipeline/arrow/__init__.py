"""Operate on Arrow columns and on streams of tables larger than memory."""
