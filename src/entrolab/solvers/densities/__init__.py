"""The quick fits under the density models of ``mi`` and ``capacity``."""
