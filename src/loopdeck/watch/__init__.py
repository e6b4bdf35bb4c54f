"""Keeps a picture fresh from file events and rescans."""
