"""Is the saving that wauc promises the one that it delivers?"""
