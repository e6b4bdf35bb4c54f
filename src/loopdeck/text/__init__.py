"""Codes and parameters into English or Japanese, for every interface."""

from loopdeck.text.catalogue import say, use_language, words
from loopdeck.text.safe import clean

__all__ = ["clean", "say", "use_language", "words"]
