"""Does a GPU train as the CPU does, and how fast?"""
