"""One typed function per command. Each imports torch only once its input has been accepted."""
