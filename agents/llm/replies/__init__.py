"""What an agent asks for, and how the answer is read from a reply."""
