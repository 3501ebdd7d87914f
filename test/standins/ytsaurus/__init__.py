"""A stand-in for a YTsaurus cluster behind its HTTP proxy (API v4), held in memory.

It refuses what the original refuses and promises no more: where the original leaves an order open,
this one picks an inconvenient one. YSON strings are bytes; here they are `str` with one character
for each byte, which keeps their order.
"""
