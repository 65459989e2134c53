# `docker compose up` serves the demo graph at http://localhost:8080. See docs/containers.md.
name: linkcast

x-confined: &confined
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local  # It rotates, which the default does not.

x-replica: &replica
  <<: *confined
  image: linkcast:cpu
  pull_policy: never
  # On loopback, the gateway lets in this machine alone. Published further, a key is required.
  entrypoint: [serve-folder, /bundles, "--${PUBLISH_ON:+no-}gateway-auth"]
  environment:
    LINKCAST_REDIS_URL: redis://redis:6379
    LINKCAST_API_KEYS: ${LINKCAST_API_KEYS:-}
    LINKCAST_ADMIN_KEYS: ${LINKCAST_ADMIN_KEYS:-}
    LINKCAST_ALLOWED_HOSTS: replica-1,replica-2,${PUBLISH_ON:+published}
    LINKCAST_TRUSTED_PROXIES: 10.0.0.0/8,172.16.0.0/12,192.168.0.0/16
    LINKCAST_WORKERS: ${LINKCAST_WORKERS:-1}
    LINKCAST_SEARCH: ${LINKCAST_SEARCH:-auto}
  volumes: ["${BUNDLES:-demo}:/bundles:ro"]
  networks: [inside]
  depends_on:
    train-demo: {condition: service_completed_successfully, required: false}
    redis: {condition: service_started}
  restart: unless-stopped
  stop_grace_period: 20s

services:
  train-demo:
    <<: *confined
    profiles: ["${BUNDLES:+demo}"]  # An empty name is always on, so BUNDLES turns this off.
    image: linkcast:train
    pull_policy: build
    build: {context: ., dockerfile: docker/Dockerfile, target: train}
    entrypoint: [train-demo, /bundles]
    volumes: ["demo:/bundles"]
    network_mode: none

  replica-1:
    <<: *replica
    pull_policy: build
    build: {context: ., dockerfile: docker/Dockerfile, target: cpu}
  replica-2: *replica

  redis:
    <<: *confined
    image: docker.io/library/redis:7.2.10-alpine
    user: redis
    command: [redis-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, allkeys-lru]
    mem_limit: 512m
    networks: [inside]
    healthcheck:
      test: [CMD, redis-cli, ping]
    restart: unless-stopped

  gateway:
    <<: *confined
    image: docker.io/library/nginx:1.28.0-alpine
    user: nginx
    entrypoint: [nginx, -p, /tmp, -e, stderr, -c, /etc/linkcast/nginx.conf]
    tmpfs: ["/tmp:mode=1777,size=1g"]
    volumes:
      - ./docker/nginx:/etc/linkcast:ro
      - ./docker/nginx/host${PUBLISH_ON:+-published}.conf:/etc/linkcast/host.conf:ro
    ports: ["${PUBLISH_ON:-127.0.0.1}:${PORT:-8080}:8080"]
    networks: [outside, inside]
    depends_on:
      replica-1: {condition: service_healthy}
      replica-2: {condition: service_healthy}
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, -Y, "off", "http://127.0.0.1:8080/readyz"]
    restart: unless-stopped

networks:
  outside:
  inside:
    internal: true

volumes:
  demo:
