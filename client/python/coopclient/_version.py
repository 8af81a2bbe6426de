__version__ = "0.7.0"  # as COOP_RELEASE, which a test holds it to
