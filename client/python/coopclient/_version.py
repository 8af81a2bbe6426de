__version__ = "0.2.0"  # as COOP_RELEASE, which a test holds it to
