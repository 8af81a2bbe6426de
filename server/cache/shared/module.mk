SHARED_LIBS := -lcurl -lhiredis
