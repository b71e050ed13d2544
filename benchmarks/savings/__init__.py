"""What does the exported model save, beside its peers?"""
