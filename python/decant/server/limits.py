"""What one client may ask for. docs/serving.md states each."""

BODY_BYTES = 8 << 20
BODY_BYTES_WITH_IMAGES = 48 << 20  # for a model that takes them
ALL_BODIES_BYTES = 1 << 30  # of the requests that are being read or answered
BODY_DEPTH = 64  # of arrays and objects within each other
BODY_VALUES = 500_000  # as all other requests wait while a body is parsed and checked
BODY_NODES = 100_000  # arrays, objects and keys, which take far longer than numbers and texts
BODY_SECONDS = 60  # to send it
UNREAD_SECONDS = 120  # that a client may take none of an answer, once the system's buffers are full
SCHEMA_BYTES = 128 << 10  # of a schema's JSON, a regular expression or a grammar
TOOLS = 128
TOOL_BYTES = 512 << 10  # of all tools' JSON
STOPS = 64
STOP_CHARACTERS = 256
LOGIT_BIASES = 4096
ADAPTERS = 64  # in one request's list, and as many as a model can have
TOP_LOGPROBS = 20
CHOICES = 128  # prompts times n
EMBEDDING_INPUTS = 2048  # or documents to rerank
QUERY_CHARACTERS = 8 << 20  # of a query to rerank by, times its documents
QUEUE = 128  # answers that wait for their turn, by default
