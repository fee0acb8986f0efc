"""From a protocol to a result: builds, engines, chunks and files."""
