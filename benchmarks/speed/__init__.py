"""How fast is wauc, against a baseline in the same run?"""
