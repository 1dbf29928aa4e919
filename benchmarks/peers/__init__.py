"""The systems that compare.py measures beside ours. Most come with the extra `bench`."""
