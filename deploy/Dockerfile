# From the repository's root:  docker build -f deploy/Dockerfile -t fedloom .
FROM python:3.14-slim AS build
# For example [postgres], or [torch] for neural jobs.
ARG EXTRAS=""
COPY . /source
RUN python -m venv --without-pip /opt/fedloom \
 && pip --python /opt/fedloom/bin/python install --no-cache-dir "/source${EXTRAS}" \
 && cd /opt/fedloom/lib/python3.14/site-packages \
 && find numba numpy scipy sklearn -type d -name tests -prune -exec rm -r {} +

FROM python:3.14-slim AS product
RUN useradd --uid 10001 --user-group --home-dir /var/lib/fedloom --shell /usr/sbin/nologin fedloom \
 && install -d -m 700 -o fedloom -g fedloom /var/lib/fedloom
COPY --from=build /opt/fedloom /opt/fedloom
# The kernel is compiled for the CPU that runs it, so its cache cannot be part of the image.
ENV PATH=/opt/fedloom/bin:$PATH NUMBA_CACHE_DIR=/var/lib/fedloom/cache
USER 10001:10001
WORKDIR /var/lib/fedloom
EXPOSE 7400
ENTRYPOINT ["fedloom"]
CMD ["--help"]

# For compose.yaml. A new volume takes its owner from the folder that it is mounted on.
FROM product AS sample
USER root
RUN install -d /federation && cd /federation \
 && install -d -m 700 -o fedloom -g fedloom authority coordinator clinic lab imaging
COPY deploy/sample /sample
USER 10001:10001

FROM product
