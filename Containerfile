# An image with the sinew command and the elements, for a camera without a screen. See docs/installing.md.
FROM docker.io/library/debian:trixie AS build
COPY . /src
RUN /src/scripts/build-packages /packages

FROM docker.io/library/debian:trixie-slim
COPY --from=build /packages/sinew_*.deb /packages/
RUN apt-get update \
 && apt-get install -y --no-install-recommends /packages/*.deb ca-certificates gstreamer1.0-tools gstreamer1.0-libav \
      gstreamer1.0-plugins-bad gstreamer1.0-plugins-ugly \
 && rm -rf /packages /var/lib/apt/lists/*

# Fetched models and results both go to this folder.
ENV XDG_CACHE_HOME=/data/cache
VOLUME /data
WORKDIR /data
ENTRYPOINT ["sinew"]
CMD ["--help"]
