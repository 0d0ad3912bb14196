"""What the log can hold. Each kind of entry is a class, whose fields are stored and which can say itself in words.

To add a kind, subclass `Body` and list the class in `kinds.py`. `Writer.append` then records it, and
`State.entries` finds it again. A field that is added later needs a default, because old entries lack it.
"""
