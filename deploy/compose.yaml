# coopd with Valkey as its shared tier. docs/containers.md shows how to make the three secrets.
name: coopd

services:
  coopd:
    image: coopd
    build:
      context: ..
      dockerfile: deploy/Containerfile
    environment:
      COOPD_WARM: sm_90
      COOPD_SHARED: redis://valkey
      COOPD_SHARED_KEY_FILE: /run/secrets/keys
      COOPD_SHARED_CREDENTIALS_FILE: /run/secrets/credentials
    secrets: [tokens, keys, credentials]
    # Tokens cross this port in the clear. Set COOPD_TLS_CERT and COOPD_TLS_KEY before opening it wider.
    ports: ["127.0.0.1:8470:8470"]
    volumes: ["cache:/var/cache/coopd"]
    tmpfs: [/tmp]
    read_only: true
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 60s
    restart: unless-stopped
    # Only an order: coopd serves without its shared tier.
    depends_on: [valkey]

  valkey:
    image: valkey/valkey:8
    user: valkey
    command:
      - sh
      - /opt/coopd/start-valkey.sh
      - /run/secrets/credentials
      - --maxmemory
      - 2gb
      - --maxmemory-policy
      - allkeys-lru
    configs:
      - {source: start-valkey, target: /opt/coopd/start-valkey.sh}
    secrets: [credentials]
    volumes: ["records:/data"]
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped

configs:
  start-valkey: {file: kubernetes/start-valkey.sh}

secrets:
  tokens: {file: secrets/tokens}
  keys: {file: secrets/keys}
  credentials: {file: secrets/credentials}

volumes:
  cache:
  records:
