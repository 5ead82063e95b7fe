# A whole federation on one machine:  docker compose -f deploy/compose.yaml up
# Grafana is then at http://127.0.0.1:3000, and Prometheus at http://127.0.0.1:9090.
name: fedloom

x-fedloom: &fedloom
  build: {context: .., dockerfile: deploy/Dockerfile, target: sample}
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-daemon: &daemon
  <<: *fedloom
  restart: unless-stopped
  logging: {driver: local}

x-node: &node
  <<: *daemon
  depends_on:
    coordinator: {condition: service_healthy}

x-checks: &checks
  interval: 10s
  timeout: 10s
  start_period: 60s

services:
  init:
    <<: *fedloom
    entrypoint: [python, /sample/found.py]
    command: [/federation, "coordinator:7400"]
    network_mode: none
    volumes:
      - authority:/federation/authority
      - coordinator:/federation/coordinator
      - clinic:/federation/clinic
      - lab:/federation/lab
      - imaging:/federation/imaging

  coordinator:
    <<: *daemon
    command: [coordinator, /federation/coordinator, --metrics-address, "0.0.0.0:7490"]
    environment: {NUMBA_CACHE_DIR: /federation/coordinator/cache}
    volumes: ["coordinator:/federation/coordinator"]
    networks: [clinic, lab, imaging]
    depends_on:
      init: {condition: service_completed_successfully}
    healthcheck:
      <<: *checks
      test: [CMD, fedloom, health, --as, /federation/coordinator]

  clinic:
    <<: *node
    command: [node, /federation/clinic, --metrics-address, "0.0.0.0:7491"]
    environment: {NUMBA_CACHE_DIR: /federation/clinic/cache}
    volumes: ["clinic:/federation/clinic"]
    networks: [clinic]
    healthcheck:
      <<: *checks
      test: [CMD, fedloom, health, --as, /federation/clinic]

  lab:
    <<: *node
    command: [node, /federation/lab, --metrics-address, "0.0.0.0:7491"]
    environment: {NUMBA_CACHE_DIR: /federation/lab/cache}
    volumes: ["lab:/federation/lab"]
    networks: [lab]
    healthcheck:
      <<: *checks
      test: [CMD, fedloom, health, --as, /federation/lab]

  imaging:
    <<: *node
    command: [node, /federation/imaging, --metrics-address, "0.0.0.0:7491"]
    environment: {NUMBA_CACHE_DIR: /federation/imaging/cache}
    volumes: ["imaging:/federation/imaging"]
    networks: [imaging]
    healthcheck:
      <<: *checks
      test: [CMD, fedloom, health, --as, /federation/imaging]

  # It needs no network: it speaks to the clinic's node through the socket in their volume.
  sample-job:
    <<: *fedloom
    command: [submit, /sample/job.toml, --as, /federation/clinic]
    environment: {NUMBA_CACHE_DIR: /federation/clinic/cache}
    volumes: ["clinic:/federation/clinic"]
    network_mode: none
    depends_on:
      clinic: {condition: service_healthy}
      lab: {condition: service_healthy}
      imaging: {condition: service_healthy}
      prometheus: {condition: service_started}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    networks: [clinic, lab, imaging, monitoring]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:11.6.0
    restart: unless-stopped
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fedloom.json
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    networks: [monitoring]
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]

# No node can reach another, or the world outside.
networks:
  clinic: {internal: true}
  lab: {internal: true}
  imaging: {internal: true}
  monitoring: {}

volumes:
  authority: {}
  coordinator: {}
  clinic: {}
  lab: {}
  imaging: {}
  prometheus: {}
