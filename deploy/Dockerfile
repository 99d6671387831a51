# The operator's image. NOT BUILT YET: this recipe has never been run.
# From the repository's root, with 9 GB of memory:  docker build -f deploy/Dockerfile -t YOUR-REGISTRY/eksact:0.1.0 .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY crates crates
RUN cargo build --locked --release --bin eksact

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /source/target/release/eksact /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["eksact"]
CMD ["operator", "run"]
