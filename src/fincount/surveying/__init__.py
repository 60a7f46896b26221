"""From input paths to a results folder: discovery, planning, the cache and the workers."""
