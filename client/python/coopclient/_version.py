__version__ = "0.6.0"  # as COOP_RELEASE, which a test holds it to
