"""The quick fits under the estimate of mutual information."""
