# From the repository's root: docker build -f deploy/Dockerfile -t firn .
FROM golang:1.27 AS build
WORKDIR /src
COPY . .
# go.mod names the oldest libraries that work; go.work gives the newest, which have the security fixes.
RUN CGO_ENABLED=0 go build -trimpath -o /firn ./cmd/firn

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /firn /firn
USER 65532:65532
ENTRYPOINT ["/firn"]
