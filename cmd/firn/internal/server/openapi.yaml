openapi: 3.0.3
info:
  title: firn
  version: "1"
  description: |
    Unique, time-ordered 64-bit IDs, and dense counters per tag.

    IDs are decimal strings, since a JavaScript number rounds them. Every answer has `Cache-Control: no-store`.
    A request that failed or timed out can be sent again, to any server on the same store: that leaves a gap,
    never a duplicate.

    A route under `/v1` answers 400 to a query parameter that it does not list, unless the name starts with `_`.
  license:
    name: MIT
servers:
  - url: /
security:
  - {}
  - token: []
tags:
  - name: ids
  - name: leaf
    description: The routes of Meituan Leaf.
  - name: operations
  - name: store
    description: For firn's own Go package `store/httpstore`.

paths:
  /v1/ids:
    get:
      tags: [ids]
      operationId: nextIDs
      summary: Issue new IDs
      description: If the server's layout has shards, the answer is 400. Use `/v1/shards/{key}/ids` then.
      parameters:
        - $ref: "#/components/parameters/n"
      responses:
        "200": {$ref: "#/components/responses/IDs"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/shards/{key}/ids:
    get:
      tags: [ids]
      operationId: nextShardIDs
      summary: Issue new IDs in a key's shard
      description: >-
        The server's layout must leave its last field to the caller, as `time=41,worker=7,seq=8,shard=7,caller=shard`
        does; otherwise the answer is 400. That field is set to the key modulo its range.
      parameters:
        - name: key
          in: path
          required: true
          description: A number from 0 to 18446744073709551615 in decimal, such as a customer's.
          schema: {type: string, pattern: "^[0-9]{1,20}$"}
        - $ref: "#/components/parameters/n"
      responses:
        "200": {$ref: "#/components/responses/IDs"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/tags/{tag}/ids:
    get:
      tags: [ids]
      operationId: nextTagIDs
      summary: Issue the next numbers of a tag's counter
      description: The numbers ascend, and may have gaps. Tags are created with `firn tags create`.
      parameters:
        - name: tag
          in: path
          required: true
          description: Up to 128 bytes of text, percent-encoded.
          schema: {type: string, minLength: 1, maxLength: 128}
        - $ref: "#/components/parameters/n"
      responses:
        "200": {$ref: "#/components/responses/IDs"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: There is no such tag.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Error"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/tags/{tag}/range:
    get:
      tags: [ids]
      operationId: nextRange
      summary: Issue numbers of a tag's counter in a row
      description: All numbers from `first` to `last`, inclusive, are the caller's. A tag with an increment gets 400.
      parameters:
        - name: tag
          in: path
          required: true
          description: Up to 128 bytes of text, percent-encoded.
          schema: {type: string, minLength: 1, maxLength: 128}
        - name: "n"
          in: query
          description: How many to issue.
          schema: {type: integer, minimum: 1, maximum: 1000000, default: 1}
      responses:
        "200":
          description: JSON, or each on a line if `Accept` ranks `text/plain` above it.
          content:
            application/json:
              schema:
                type: object
                required: [first, last]
                properties:
                  first: {$ref: "#/components/schemas/ID"}
                  last: {$ref: "#/components/schemas/ID"}
            text/plain:
              schema: {type: string, pattern: "^([1-9][0-9]*\\n){2}$"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: There is no such tag.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Error"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/tags/{tag}/dated:
    get:
      tags: [ids]
      operationId: nextDated
      summary: Issue the next dated numbers of a tag
      description: >-
        Texts such as `SO-20261225000123`, in the format set with `firn tags format`. Those of one answer are of one
        day, month or year; they ascend, and may have gaps. A request for more than that period has left gets
        `exhausted`, and uses up none.
      parameters:
        - name: tag
          in: path
          required: true
          description: Up to 128 bytes of text, percent-encoded.
          schema: {type: string, minLength: 1, maxLength: 128}
        - $ref: "#/components/parameters/n"
      responses:
        "200":
          description: JSON, or one number a line if `Accept` ranks `text/plain` above it.
          content:
            application/json:
              schema:
                type: object
                required: [ids]
                properties:
                  ids:
                    type: array
                    minItems: 1
                    maxItems: 100000
                    items: {type: string, example: SO-20261225000123}
            text/plain:
              schema: {type: string}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: There is no such tag, or it has no format.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Error"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/decode/{id}:
    get:
      tags: [ids]
      operationId: decodeID
      summary: Take an ID apart by the server's layout
      parameters:
        - name: id
          in: path
          required: true
          schema: {$ref: "#/components/schemas/ID"}
      responses:
        "200":
          description: The ID's parts.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Decoded"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}

  /api/snowflake/get/{key}:
    get:
      tags: [leaf]
      operationId: leafSnowflake
      summary: Issue one ID
      description: &leafSlash The path may end with a slash.
      parameters: &leafKey
        - name: key
          in: path
          required: true
          description: Ignored.
          schema: {type: string}
      responses: &leafResponses
        "200":
          description: >-
            The bare decimal, with no newline. It is labelled as JSON only if `Accept` ranks that above `text/plain`.
            Read it as a 64-bit integer: a JavaScript number rounds it.
          content:
            text/plain:
              schema: {$ref: "#/components/schemas/ID"}
            application/json:
              schema: {type: integer, minimum: 1}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500":
          description: Any failure, including an unknown tag and an ID of a layout with shards.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Error"}
    post:
      tags: [leaf]
      operationId: leafSnowflakeByPost
      summary: &leafPost The same as GET; a body is ignored
      parameters: *leafKey
      responses: *leafResponses

  /api/segment/get/{key}:
    get:
      tags: [leaf]
      operationId: leafSegment
      summary: Issue the next number of a tag's counter
      description: *leafSlash
      parameters: &leafTag
        - name: key
          in: path
          required: true
          description: The tag.
          schema: {type: string}
      responses: *leafResponses
    post:
      tags: [leaf]
      operationId: leafSegmentByPost
      summary: *leafPost
      parameters: *leafTag
      responses: *leafResponses

  /decodeSnowflakeId:
    get:
      tags: [leaf]
      operationId: leafDecode
      summary: Take an ID apart
      description: *leafSlash
      parameters: &leafID
        - name: snowflakeId
          in: query
          required: true
          schema: {$ref: "#/components/schemas/ID"}
      responses: &leafParts
        "200":
          description: The ID's parts, or only `errorMsg` if it is no ID.
          content:
            application/json:
              schema:
                type: object
                oneOf:
                  - required: [timestamp, workerId, sequenceId]
                  - required: [errorMsg]
                properties:
                  errorMsg: {type: string}
                  timestamp:
                    type: string
                    description: Unix milliseconds, then the server's local time in brackets.
                    example: 1656432460105(2022-06-28 16:07:40.105)
                  workerId: {type: string, example: "378"}
                  sequenceId: {type: string, example: "0"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
    post:
      tags: [leaf]
      operationId: leafDecodeByPost
      summary: *leafPost
      parameters: *leafID
      responses: *leafParts

  /cache:
    get:
      tags: [leaf]
      operationId: leafCache
      summary: The status page
      responses: &pageResponses
        "200": {$ref: "#/components/responses/Page"}
        "400": {$ref: "#/components/responses/Page"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Page"}

  /db:
    get:
      tags: [leaf]
      operationId: leafDB
      summary: The status page
      responses: *pageResponses

  /:
    get:
      tags: [operations]
      operationId: status
      summary: The status page
      parameters:
        - name: id
          in: query
          description: An ID to decode.
          schema: {type: string}
      responses: *pageResponses

  /v1/store:
    post:
      tags: [store]
      operationId: callStore
      summary: Make one call on the server's store
      description: >-
        Only with `--lend-store`, and only within the server's namespace. Unlike other requests, a `swap` must not
        be sent again. So that no proxy does, a call that the store fails is answered with 200 and a `failure`.
      security:
        - storeToken: []
      requestBody:
        required: true
        description: At most 256 KiB.
        content:
          application/json:
            schema: {$ref: "#/components/schemas/StoreRequest"}
      responses:
        "200":
          description: The result or the failure.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/StoreAnswer"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: The server does not lend its store.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Error"}

  /healthz:
    get:
      tags: [operations]
      operationId: health
      summary: Whether the process answers
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}

  /readyz:
    get:
      tags: [operations]
      operationId: ready
      summary: Whether to send this server requests
      description: Fails, with the reason, when no ID can be issued, when the reservation is about to run out, and at a stop.
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "503": {$ref: "#/components/responses/Text"}

  /metrics:
    get:
      tags: [operations]
      operationId: metrics
      summary: Prometheus metrics
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}

  /openapi.yaml:
    get:
      tags: [operations]
      operationId: openAPI
      summary: This file
      responses:
        "200":
          description: The OpenAPI description.
          content:
            application/yaml:
              schema: {type: object}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: Needed if the server was given tokens.
    storeToken:
      type: http
      scheme: bearer
      description: One from the server's `FIRN_STORE_TOKEN`.

  parameters:
    "n":
      name: "n"
      in: query
      description: How many to issue.
      schema: {type: integer, minimum: 1, maximum: 100000, default: 1}

  schemas:
    ID:
      type: string
      description: A positive 64-bit integer, in decimal.
      pattern: "^[1-9][0-9]{0,18}$"
      example: "1541815603606036480"
    IDs:
      type: object
      required: [ids]
      properties:
        ids:
          type: array
          minItems: 1
          maxItems: 100000
          items: {$ref: "#/components/schemas/ID"}
    Decoded:
      type: object
      required: [id, time, worker, seq]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        time: {type: string, format: date-time, description: "The start of the ID's tick, in UTC."}
        worker: {type: integer, format: int64}
        seq: {type: integer, format: int64}
        fields:
          type: object
          description: By name, the worker's parts if it has several, and the caller's field if there is one.
          additionalProperties: {type: integer, format: int64}
    StoreRequest:
      type: object
      required: [v, op]
      additionalProperties: false
      properties:
        v: {type: integer, enum: [1]}
        op: {type: string, enum: [load, list, swap, now, standing, greet, check]}
        key: {type: string, maxLength: 200, description: "For `list`, a prefix."}
        old: {type: string, format: byte, description: Left out to create the key.}
        new: {type: string, format: byte}
        claim:
          type: object
          description: The swap reserves something new.
          properties:
            term_ns: {type: integer, format: int64}
            starts: {type: boolean}
        read_only: {type: boolean}
        timeout_ns: {type: integer, format: int64, description: "Over 10 s counts as 10 s."}
        store: {type: string, description: As in the first answer. A lender of another store declines the call.}
        lender: {type: string, description: As in the latest answer.}
        failovers: {type: integer, format: int64, description: The most that a standing has had.}
    StoreAnswer:
      type: object
      required: [v, lender]
      additionalProperties: false
      properties:
        v: {type: integer, enum: [1]}
        store: {type: string, description: Names the namespace and the store.}
        lender: {type: string, description: Names the process.}
        value: {type: string, format: byte}
        values: {type: object, additionalProperties: {type: string, format: byte}}
        swapped: {type: boolean}
        now: {type: string, format: date-time}
        findings: {type: array, items: {type: object}, description: As in `firn check --json`.}
        standing: {type: object, description: How the store stands with its replicas.}
        failure:
          type: object
          required: [error]
          additionalProperties: false
          properties:
            error: {type: string}
            kind: {type: string, enum: [not_yet, failing_over, unusable, unsupported, forbidden]}
            declined: {type: boolean, description: The call has not reached the store. Otherwise a swap may have landed.}
            unconfirmed: {type: object, description: Where a claim was written that a replica still lacks.}
    Error:
      type: object
      required: [code, error]
      properties:
        code:
          type: string
          description: The kind of failure, for programs.
          enum:
            - bad_request
            - unauthorized
            - forbidden
            - not_found
            - method_not_allowed
            - unknown_tag
            - busy
            - store_unavailable
            - no_worker
            - clock
            - exhausted
            - unavailable
        error:
          type: string
          description: The cause and the remedy, for people.

  responses:
    IDs:
      description: The IDs, in ascending order; one a line if `Accept` ranks `text/plain` above JSON.
      headers:
        Cache-Control:
          required: true
          schema: {type: string, enum: [no-store]}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/IDs"}
        text/plain:
          schema: {type: string, pattern: "^([1-9][0-9]*\\n)+$"}
    Page:
      description: The status page. Its status is 400 if the ID to decode is none, and 503 if the store cannot be read.
      content:
        text/html: {}
    Text:
      description: Plain text.
      content:
        text/plain:
          schema: {type: string}
    BadRequest:
      description: A parameter is wrong or unknown.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Unauthorized:
      description: The token is missing or wrong.
      headers:
        WWW-Authenticate:
          required: true
          schema: {type: string}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Forbidden:
      description: The request came from a page of another site, or names a host that the server does not know.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Unavailable:
      description: No ID can be had from this server now. Try another, or this one later.
      headers:
        Retry-After:
          required: true
          description: Seconds.
          schema: {type: integer}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
