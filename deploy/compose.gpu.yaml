# TORCH=cuda docker compose -f deploy/compose.yaml -f deploy/compose.gpu.yaml up --detach
services:
  worker:
    environment:
      GENRETAG_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
