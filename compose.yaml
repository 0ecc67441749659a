# echo DOMAIN=study.example.org > .env
# docker compose up --detach
name: labeling-study

x-product: &product
  build: .
  init: true
  restart: unless-stopped
  env_file: .env
  environment:
    LABELING_STUDY_URL: https://${DOMAIN:?write a line such as DOMAIN=study.example.org in the file .env}
  volumes:
    - data:/data
    - backups:/backups

services:
  app:
    <<: *product
    stop_grace_period: 15s
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:8000/health/")
      start_period: 2m

  backup:
    <<: *product
    depends_on: [app]
    command: [sh, -c, "while true; do /opt/labeling-study/deploy/daily-backup /backups; sleep 3600; done"]

  caddy:
    image: caddy:2
    restart: unless-stopped
    environment:
      DOMAIN: ${DOMAIN:-}
      UPSTREAM: app:8000
    ports:
      - "80:80"
      - "443:443"
    volumes:
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

volumes:
  backups:
  certificates:
  data:
