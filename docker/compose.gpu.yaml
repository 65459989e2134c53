# docker compose -f compose.yaml -f docker/compose.gpu.yaml up
x-on-gpu: &on-gpu
  image: linkcast:gpu
  deploy:
    resources:
      reservations:
        devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

services:
  replica-1:
    <<: *on-gpu
    build: {target: gpu}
  replica-2: *on-gpu
