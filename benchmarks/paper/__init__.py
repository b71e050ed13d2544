"""What do the papers' studies show?"""
