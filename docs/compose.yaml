# A Selenium Grid for errand:
#   docker compose -f docs/compose.yaml up -d --scale node=4
#   errand browser add grid --grid http://127.0.0.1:4444 --slots 8
# A Grid takes orders from anyone who reaches it, so its port stays on loopback. From elsewhere, use an SSH tunnel.
services:
  hub:
    image: selenium/hub:4
    ports: ["127.0.0.1:4444:4444"]
    environment:
      # A dead node is then out within seconds, not two minutes.
      SE_OPTS: --healthcheck-interval 10
    restart: unless-stopped
  node:
    image: selenium/node-chromium:4
    depends_on: [hub]
    shm_size: 1gb
    restart: unless-stopped
    environment:
      SE_EVENT_BUS_HOST: hub
      SE_NODE_MAX_SESSIONS: "2"
      SE_NODE_OVERRIDE_MAX_SESSIONS: "true"
      SE_START_XVFB: "false"
