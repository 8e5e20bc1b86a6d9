# docker compose up              An API and a worker on SQLite, at http://127.0.0.1:8000.
# docker compose up scale-api    The `scale` profile: PostgreSQL, S3 and Dask, at port 8001.
#
# Set TUTTI_API_KEY, or find the key that the API makes at its first start in its log.

name: tutti

x-settings: &settings
  TUTTI_API_KEY:
  TUTTI_SHUTDOWN_SECONDS: "20"

x-tutti: &tutti
  build: .
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  # Longer than TUTTI_SHUTDOWN_SECONDS, so that requests drain and jobs are handed back.
  stop_grace_period: 30s

x-api: &api
  <<: *tutti
  command: [serve, --host, 0.0.0.0, --workers, "0"]

x-worker: &worker
  <<: *tutti
  command: [worker]
  # The image's check asks the API, which does not run here.
  healthcheck: {disable: true}

x-scale: &scale
  profiles: [scale]
  # These services trust each other, and Dask runs whatever it is sent: no port of theirs is
  # published, and their network has no way out.
  networks: [backend]

x-scale-settings: &scale-settings
  <<: *settings
  TUTTI_DATABASE_URL: postgresql://tutti@postgres/tutti
  # Apart from the URL, where characters such as @ and % would have to be escaped.
  PGPASSWORD: ${POSTGRES_PASSWORD:-tutti}
  TUTTI_STORE_URL: s3://tutti/store
  TUTTI_DASK_SCHEDULER: tcp://dask-scheduler:8786
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_ALLOW_HTTP: "true"
  AWS_REGION: us-east-1
  AWS_ACCESS_KEY_ID: tutti
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:-tutti-secret}

services:
  api:
    <<: *api
    ports: ["127.0.0.1:8000:8000"]
    environment: *settings
    volumes: ["data:/data"]

  worker:
    <<: *worker
    environment: *settings
    volumes: ["data:/data"]
    depends_on:
      api: {condition: service_healthy}

  scale-api:
    <<: [*scale, *api]
    networks: [default, backend]
    ports: ["127.0.0.1:8001:8000"]
    environment: *scale-settings
    depends_on: [scale-worker]

  scale-worker:
    <<: [*scale, *worker]
    environment: *scale-settings
    deploy: {replicas: 2}
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_healthy}
      dask-worker: {condition: service_started}

  dask-scheduler:
    <<: [*scale, *worker]
    entrypoint: [dask]
    command: [scheduler, --no-dashboard]

  dask-worker:
    <<: [*scale, *worker]
    entrypoint: [dask]
    command: [worker, "tcp://dask-scheduler:8786", --no-dashboard]
    deploy: {replicas: 2}
    depends_on: [dask-scheduler]

  postgres:
    <<: *scale
    image: postgres:17.6-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: tutti
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-tutti}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tutti]
      interval: 2s
      retries: 30

  s3:
    <<: *scale
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # It makes the bucket at the first write.
    command: [server, -dir=/data, -ip=s3, -ip.bind=0.0.0.0, -s3, -master.volumeSizeLimitMB=1024, -volume.max=0]
    environment:
      AWS_ACCESS_KEY_ID: tutti
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:-tutti-secret}
    volumes: ["s3:/data"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 2s
      retries: 30

networks:
  backend: {internal: true}

volumes:
  data:
  postgres:
  s3:
