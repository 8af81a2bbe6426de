openapi: 3.1.0
info:
  title: coopd
  version: "1"
  description: >-
    Compiles CUDA cooperative primitives to LTO-IR. Bodies are read as JSON whatever their Content-Type.
    The request schemas show canonical spellings; the daemon also takes aliases, any letter case in
    enumerated values, numbers as strings, and null for an absent field. Replies may gain fields.
  license: {name: Apache-2.0, identifier: Apache-2.0}
security: [{}, {bearer: []}]

paths:
  /v1/compile:
    post:
      summary: The primitives as LTO-IR, PTX or source
      parameters: &store
        - name: store
          in: query
          description: Writes the answer to the disk and the shared store before replying, wherever it was found.
          schema: {type: boolean, default: false}
      requestBody: &bundle
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Request"}
      responses:
        "200": {$ref: "#/components/responses/Artifact"}
        default: &problem {$ref: "#/components/responses/Problem"}
  /v1/plan:
    post:
      summary: The manifest and the generated source, without compiling
      requestBody: *bundle
      responses:
        "200":
          description: Sizes that only a compile can tell are null, unless a pack has the answer.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Manifest"}]
                required: [source]
                properties:
                  source: {type: string}
        default: *problem
  /v1/link:
    post:
      summary: The primitives and the caller's code as a cubin or PTX
      parameters: *store
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/LinkRequest"}
      responses:
        "200": {$ref: "#/components/responses/Artifact"}
        default: *problem
  /v1/kernels:
    post:
      summary: Finds, claims or stores a kernel that the caller compiles itself
      description: A caller is given only what it has stored. On TCP it needs a token.
      parameters: *store
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/KernelRequest"}
      responses:
        "200": {$ref: "#/components/responses/Artifact"}
        "202":
          description: The caller has the claim, for as long as this connection stays open. Compile and store it.
          content:
            application/json:
              schema: {type: object, required: [claimed], properties: {claimed: {const: true}}}
        default: *problem
  /v1/artifacts/{key}:
    get:
      summary: A stored artifact, with an ETag
      parameters: &key
        - {name: key, in: path, required: true, schema: {$ref: "#/components/schemas/Digest"}}
      responses:
        "200": {$ref: "#/components/responses/Artifact"}
        "304": {description: If-None-Match names this artifact.}
        default: *problem
  /v1/primitives:
    get:
      summary: Every op, with its options, parameters and an example request
      responses:
        "200":
          description: The catalogue.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Catalogue"}
        default: *problem
  /v1/info:
    get:
      summary: Toolchains, GPUs, tiers, limits and the sandbox
      responses:
        "200":
          description: The daemon's state.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Info"}
        default: *problem
  /v1/shared/{key}:
    get:
      summary: The record that the shared store has now; failing that, one that this user handed in
      parameters: *key
      responses:
        "200":
          description: The record, without its signature.
          content: &record
            application/vnd.coop.record:
              schema: {description: proto/record.h gives its bytes.}
        default: *problem
    put:
      summary: Hands in a record for the shared store; on a unix socket
      description: Unless the caller is the daemon's own user, only the same user will be given it.
      parameters: *key
      requestBody: {required: true, content: *record}
      responses:
        "200": &done {$ref: "#/components/responses/Done"}
        default: *problem
  /v1/leases/{key}:
    put:
      summary: Acts on a lease in the shared store; on a unix socket. 409 if another daemon holds it
      parameters: *key
      requestBody:
        required: true
        content:
          text/plain:
            schema: {enum: [take, check, renew, release]}
      responses: {"200": *done, default: *problem}
  /v1/node:
    get:
      summary: The set-up that this machine's private daemons take after; on a unix socket
      responses:
        "200":
          description: It holds no secret.
          content:
            application/json:
              schema:
                type: object
                required: [packs, toolkits]
                properties:
                  shared:
                    type: object
                    required: [read_only, timeout_ms, wait_ms]
                    properties: {read_only: {type: boolean}, timeout_ms: {type: integer}, wait_ms: {type: integer}}
                  packs: {type: array, items: {type: string}}
                  toolkits: {type: array, items: {type: string}}
                  private_socket: {type: string, description: If it listens on its user's private socket.}
        default: *problem
  /v1/shutdown:
    post:
      summary: Drain and exit; for the daemon's own user on a unix socket
      responses:
        "202": &text {$ref: "#/components/responses/Text"}
        default: *problem
  /healthz:
    get:
      summary: The daemon is alive
      security: []
      responses: {"200": *text, default: *problem}
  /readyz:
    get:
      summary: Start-up warming is done, and the daemon is not draining
      security: []
      responses: {"200": *text, default: *problem}
  /metrics:
    get:
      summary: Prometheus metrics
      security: [{}, {bearer: []}, {metrics: []}]
      responses: {"200": *text, default: *problem}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: A line of --token-file. Needed on TCP if the daemon has any tokens.}
    metrics: {type: http, scheme: bearer, description: A line of --metrics-token-file. Other routes answer it with 403.}

  responses:
    Done:
      description: An empty object.
      content:
        application/json:
          schema: {type: object}
    Text:
      description: Plain text.
      content:
        text/plain:
          schema: {type: string}
    Problem:
      description: What is wrong, and what would be right. A 503 has Retry-After.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Artifact:
      description: In the form that Accept asks for; JSON by default.
      headers:
        Coop-Key: {required: true, schema: {$ref: "#/components/schemas/Digest"}}
        Coop-Cache: {required: true, schema: {enum: [memory, pack, disk, shared, joined, compiled]}}
        Server-Timing: {required: true, schema: {type: string, pattern: "^total;dur=[0-9.]+"}}
      content:
        application/json:
          schema:
            oneOf: [{$ref: "#/components/schemas/Manifest"}, {$ref: "#/components/schemas/KernelManifest"}]
            required: [data]
            properties:
              data: {type: string, contentEncoding: base64}
              size: {type: integer}
              sha256: {$ref: "#/components/schemas/Digest"}
              shared_bytes: {type: integer}
              log: {type: string, description: The compiler's warnings; links only.}
              kernels:
                type: array
                description: Of a link, or as a frontend stored them. Older records lack it.
                items: {$ref: "#/components/schemas/Kernel"}
              lowered_names:
                type: object
                description: The symbol of each of a link's name_expressions.
                additionalProperties: {type: string}
        application/octet-stream:
          schema: {description: The payload alone.}
        application/vnd.coop.record:
          schema: {description: "The record as it is stored; proto/record.h gives its bytes."}

  schemas:
    Digest: {type: string, pattern: "^[0-9a-f]{64}$"}
    Version: {type: string, pattern: "^[0-9]+\\.[0-9]+$"}
    Arch: {type: string, pattern: "^sm_[0-9]+[af]?$"}
    Group: {enum: [block, warp, thread, warps, cluster, row]}
    Dtype:
      oneOf:
        - {type: string}
        - {type: object, required: [size, align], properties: {size: {type: integer}, align: {type: integer}}}
    Operator:
      description: A built-in's name, or a function of the caller's, which may take a last void* state.
      oneOf:
        - {type: string}
        - type: object
          required: [symbol]
          properties: {symbol: {type: string}, state: {type: boolean, default: false}}
    Size: {type: [integer, "null"], minimum: 0, description: In bytes; null in a plan.}

    RowLayout:
      type: object
      description: A request may leave any member to coopd. A manifest has all.
      properties:
        method: {enum: [auto, held, staged, streamed]}
        threads: {type: integer, minimum: 1, maximum: 1024, description: "Of one row, in each of its blocks."}
        blocks: {type: integer, minimum: 1, maximum: 16}
        items: {type: integer, minimum: 1, maximum: 16, description: Of a thread in one tile.}

    Primitive:
      type: object
      description: Each op has further fields, which GET /v1/primitives lists.
      properties:
        op:
          type: string
          examples: [load, store, reduce, sum, arg_reduce, inclusive_scan, inclusive_sum, exclusive_scan,
                     exclusive_sum, select, reduce_by_key, grid_prefix, next_tile, reduce_batched, exchange, shuffle,
                     adjacent_difference, discontinuity, sort, merge_sort, radix_sort, radix_rank, topk, histogram,
                     run_length_decode, elementwise, this_row, open, columns, read, logsumexp, read_topk, locate,
                     take, next_row, open_sum, add_to_sum, store_sum]
        block_dim:
          oneOf:
            - {type: integer, minimum: 1, maximum: 1024}
            - {type: array, items: {type: integer, minimum: 1}, minItems: 1, maxItems: 3}
        group: {$ref: "#/components/schemas/Group", default: block}
        warp_width: {type: integer, minimum: 1, maximum: 32, default: 32, description: A power of two if exhaustive.}
        warps_per_group: {type: integer, minimum: 1, maximum: 32, description: Required for warps.}
        first_barrier: {type: integer, minimum: 1, maximum: 15, default: 1, description: For warps.}
        exhaustive: {type: boolean, default: true, description: For warp and warps. If false, threads may be left over.}
        cluster_dim:
          description: Required for a cluster; at most 16 blocks in all.
          oneOf:
            - {type: integer, minimum: 1, maximum: 16}
            - {type: array, items: {type: integer, minimum: 1}, minItems: 1, maxItems: 3}
        row_length: {type: integer, minimum: 1, maximum: 1073741824, description: Required for a row; its most items.}
        min_row_length: {type: integer, minimum: 0, default: 0}
        row_count: {type: integer, minimum: 1, description: About how many rows there are.}
        row_layout: {$ref: "#/components/schemas/RowLayout"}
        prechecked: {type: boolean, default: false, description: The launcher checks the launch and each row.}
        aligned: {type: boolean, default: false, description: "For a row, a load or a store: whole 16-byte vectors."}
        dtype: {$ref: "#/components/schemas/Dtype"}
        items_per_thread: {type: integer, minimum: 1, maximum: 256, default: 1}
        with: {type: array, items: {type: string}}
        operator: {$ref: "#/components/schemas/Operator"}
        comparator: {$ref: "#/components/schemas/Operator"}
        predicate: {$ref: "#/components/schemas/Operator"}
        memory_dtype:
          type: [string, "null"]
          description: For load and store; also float8_e4m3fn, float8_e5m2, float8_e8m0fnu or float4_e2m1fn_x2.
        addressing: {enum: [block, group], default: block, description: For load and store.}
        reverse: {type: boolean, default: false, description: For scans.}
        sorted: {type: boolean, description: "For topk. By default true on a row, and false on a tile."}
        k: {type: integer, minimum: 0, maximum: 4096, description: "For topk on a row, and ops on the row that it gives."}
        implementation: {enum: [auto, cub], default: auto}
        checks: {enum: [trap, explain], default: trap}
        storage: {enum: [internal, caller], default: internal}
        auto_sync: {type: boolean, default: true}
        symbol: {type: string, pattern: "^[A-Za-z_][A-Za-z0-9_]*$"}

    Bundle:
      description: >-
        One primitive, or a list of them. Beside a list, block_dim, group, warp_width, warps_per_group,
        first_barrier, cluster_dim, exhaustive, a row's fields, aligned, dtype, items_per_thread,
        implementation and checks are defaults.
      allOf: [{$ref: "#/components/schemas/Primitive"}]
      properties:
        arch: {type: string, description: 'Such as "sm_90", or "native", the default on a unix socket.'}
        linker: {$ref: "#/components/schemas/Version"}
        abi: {enum: [c, numba], default: c}
        lineinfo: {type: boolean, default: false}
        primitives: {type: array, maxItems: 256, items: {$ref: "#/components/schemas/Primitive"}}

    Request:
      allOf: [{$ref: "#/components/schemas/Bundle"}]
      properties:
        format: {enum: [ltoir, ptx, source], default: ltoir}
      examples: [{arch: sm_90, op: sum, dtype: float32, block_dim: 128}]

    LinkRequest:
      allOf: [{$ref: "#/components/schemas/Bundle"}]
      required: [inputs]
      properties:
        format: {enum: [cubin, ptx], default: cubin}
        inputs:
          type: array
          minItems: 1
          maxItems: 16384
          items:
            type: object
            required: [name, type]
            additionalProperties: false
            properties:
              name: {type: string, minLength: 1, maxLength: 255}
              path: {type: string, minLength: 1, maxLength: 1024, description: "Where it lies among the inputs; by default, its name."}
              type: {enum: [cuda, header, ptx, ltoir]}
              text: {type: string, description: For all but ltoir; or give data.}
              data: {type: string, contentEncoding: base64, description: 'For ltoir, or a source in any encoding.'}
        options:
          type: object
          additionalProperties: false
          properties:
            ftz: {type: boolean, default: false}
            prec_div: {type: boolean, default: true}
            prec_sqrt: {type: boolean, default: true}
            fma: {type: boolean, default: true}
            debug: {type: boolean, default: false}
            max_registers: {type: integer, minimum: 16, maximum: 255}
            std: {enum: [17, 20], default: 17}
            fast_math: {type: boolean, default: false}
            default_device: {type: boolean, default: false}
            defines:
              type: object
              maxProperties: 256
              additionalProperties: {type: [string, integer, boolean]}
            name_expressions: {type: array, maxItems: 256, items: {type: string}}

    KernelRequest:
      type: object
      required: [kernel]
      additionalProperties: false
      properties:
        kernel: {$ref: "#/components/schemas/Digest", description: Of all that the code depends on.}
        claim: {type: boolean, default: false, description: "On a miss, wait for whoever compiles it, or be the one."}
        manifest:
          type: object
          description: To store the kernel. At most 1 MiB; its other members are kept too.
          required: [arch, kernels]
          properties:
            arch: {$ref: "#/components/schemas/Arch"}
            kernels: {type: array, items: {$ref: "#/components/schemas/Kernel"}}
        data: {type: string, contentEncoding: base64, description: The cubin.}

    KernelManifest:
      type: object
      required: [key, kernel, format, arch, size, sha256, kernels]
      properties:
        key: {$ref: "#/components/schemas/Digest"}
        kernel: {$ref: "#/components/schemas/Digest"}
        format: {const: cubin}
        cooperative: {type: boolean, default: false, description: All of a launch's blocks must run at once.}

    Kernel:
      type: object
      required: [symbol, params]
      properties:
        name: {type: string, description: 'As C++ writes it, such as "scale<3>".'}
        symbol: {type: string}
        params: {type: array, items: {$ref: "#/components/schemas/KernelParam"}}
        block_dim: &shape
          type: [array, "null"]
          description: That a launch must have; null for any.
          items: {type: integer}
        cluster_dim: *shape
        registers: &usage {type: [integer, "null"], description: Null for PTX.}
        local_bytes: *usage
        shared_bytes: *usage
        dynamic_shared_bytes: {type: integer, default: 0, description: A launch has at least these.}
        rows_per_block: {type: integer, default: 0, description: Not 0 for a kernel on rows.}
        workspace_bytes: &workspace {type: integer, default: 0, description: "For each block, where rows are summed."}
        zeroed_bytes: *workspace
        needs_dynamic_shared: {type: boolean, default: false, description: A launch with none is refused.}
        carveout: {type: integer, maximum: 100, description: The preferred share of shared memory.}

    KernelParam:
      type: object
      properties:
        name: {type: [string, "null"]}
        type: {type: [string, "null"], description: 'Such as "float const*".'}
        dtype:
          type: [string, "null"]
          description: Of the value, or of what it points to. Also "void", "opaque", or null if it is not known.
        size: {type: integer}
        pointer: {type: boolean}
        written: {type: boolean, description: The kernel may write to what it points to.}
        state: {type: boolean, default: false, description: "It is a look-back's state, which a launch zeroes."}
        workspace: {type: boolean, default: false, description: "A launch supplies it, and it takes no argument."}
        extents: {type: array, items: {type: [integer, "null"]}, description: "That an array's axes must have, or null."}
        rank: {type: integer, description: The axes that an array must have.}
        layout: {enum: [C, F, A], description: "Row-major, column-major, or any strides."}
        stride_unit: {type: integer, default: 1, description: Strides are passed in so many bytes.}
        passed_as:
          type: array
          description: The machine's parameters that it becomes, if it is not one.
          items: {enum: [zero, data, count, item_size, shape, strides, halves, workspace]}

    Manifest:
      type: object
      required: [key, format, arch, abi, size, sha256, toolchain, header, externs, shared_bytes, caller_storage,
                 primitives]
      properties:
        key: {$ref: "#/components/schemas/Digest"}
        format: {enum: [ltoir, ptx, source, cubin]}
        arch: {$ref: "#/components/schemas/Arch"}
        abi: {enum: [c, numba]}
        release: {type: string, description: Of the daemon that made it. Older records lack it.}
        lineinfo: {type: boolean}
        size: {$ref: "#/components/schemas/Size"}
        sha256: {type: [string, "null"], description: Of the payload.}
        toolchain:
          type: object
          required: [nvrtc, cccl]
          properties:
            nvrtc: {$ref: "#/components/schemas/Version"}
            nvjitlink: {$ref: "#/components/schemas/Version"}
            cpu: {type: string, description: "Of the daemon that made a link. Older records lack it, and mean x86_64."}
            cccl: {type: string, description: '"none" if the toolkit has no CCCL.'}
        header: {type: string, description: C++ that declares every primitive.}
        externs:
          type: array
          description: The functions that the caller must define.
          items:
            type: object
            required: [symbol, role, declaration]
            properties:
              symbol: {type: string}
              role: {enum: [operator, comparator, predicate]}
              state: {type: boolean, description: Whether it takes a last void* state. Older records lack it.}
              declaration: {type: string}
        shared_bytes: {$ref: "#/components/schemas/Size"}
        max_registers:
          type: integer
          description: The most registers a thread with which block_dim can be launched. Older records lack it.
        max_shared_bytes:
          type: integer
          description: The most shared memory that a block can have on arch. Older records lack it.
        launch:
          type: object
          description: For rows. The grid has cluster_dim blocks for each rows_per_block rows.
          required: [block_dim, cluster_dim, rows_per_block, shared_bytes]
          properties:
            block_dim: *shape
            cluster_dim: *shape
            rows_per_block: {type: integer, minimum: 1}
            shared_bytes: {type: integer, description: Dynamic.}
            resident_blocks: {type: integer, description: Launch bounds should leave room for so many on a multiprocessor.}
            workspace_bytes: *workspace
            zeroed_bytes: *workspace
        row_layout: {$ref: "#/components/schemas/RowLayout"}
        row_rivals:
          type: array
          description: Other layouts that are worth a race.
          maxItems: 7
          items: {$ref: "#/components/schemas/RowLayout"}
        row_types:
          type: object
          description: COOP_TILES, and the sizes of the header's structs, which are aligned to 16 at most.
          required: [tiles, coop_row, coop_held, coop_partial]
          additionalProperties: {type: integer}
        caller_storage:
          type: object
          required: [shared, exclusive]
          properties:
            shared: {$ref: "#/components/schemas/Room"}
            exclusive:
              allOf: [{$ref: "#/components/schemas/Room"}]
              required: [offsets]
              properties:
                offsets: {type: [array, "null"], items: {$ref: "#/components/schemas/Size"}}
        primitives: {type: array, items: {$ref: "#/components/schemas/Function"}}

    Room:
      type: object
      required: [size, align]
      properties:
        size: {$ref: "#/components/schemas/Size"}
        align: {$ref: "#/components/schemas/Size"}

    Function:
      type: object
      required: [symbol, request, declaration, params, storage, sync]
      properties:
        symbol: {type: string}
        request: {$ref: "#/components/schemas/Primitive"}
        implementation: {enum: [own, cub], description: "Older records lack it, and are all cub."}
        declaration: {type: string}
        params:
          type: array
          items:
            type: object
            required: [name, dtype, pointer, direction, count]
            properties:
              name: {type: string}
              dtype: {type: [string, object]}
              pointer: {type: boolean}
              direction: {enum: [in, out, inout]}
              count: {type: [integer, "null"]}
        storage:
          allOf: [{$ref: "#/components/schemas/Room"}]
          required: [owner, scope, instances]
          properties:
            owner: {enum: [internal, caller, none]}
            scope: {type: string}
            instances: {type: integer}
        sync: {enum: [block, warp, warps, cluster, none]}
        state:
          type: object
          description: For grid_prefix and next_tile, whose state has bytes + tiles x bytes_per_tile.
          required: [bytes, bytes_per_tile, align]
          properties: {bytes: {type: integer}, bytes_per_tile: {type: integer}, align: {type: integer}}

    Catalogue:
      type: object
      required: [primitives, row_primitives]
      properties:
        groups:
          type: array
          items:
            type: object
            required: [name, fields, has_barrier, whole_blocks]
            properties:
              name: {type: string}
              fields: {type: array, items: {type: string}}
              has_barrier: {type: boolean}
              whole_blocks: {type: boolean}
              size_field: {type: string}
              size_unit: {type: integer}
        primitives: &families
          type: array
          items:
            type: object
            required: [op, aliases, summary, groups, options, params, with, example]
            properties:
              op: {type: string}
              aliases: {type: array, items: {type: string}}
              summary: {type: string}
              groups: {type: array, items: {$ref: "#/components/schemas/Group"}}
              group_fields:
                type: object
                description: The fields that only one kind of group has, by its name.
                additionalProperties: {type: array, items: {type: string}}
              options: {type: array, items: {type: object, required: [name, type, summary]}}
              params:
                type: array
                items:
                  type: object
                  required: [name, summary, direction, role]
                  properties:
                    role: {enum: [integer, value, items, flags, memory, state, result, output]}
                    extent:
                      type: object
                      description: Absent for one element, and for the group's memory.
                      required: [field, as_bits, spread]
                      properties:
                        field: {type: string, description: The field of the request that gives the count.}
                        as_bits: {type: boolean, description: The count is 2 to that power.}
                        spread: {type: boolean, description: "It is divided by the group's threads, rounding up."}
              state_param: {type: string, description: The last parameter, if a function of the caller's has state.}
              with: {type: array, items: {type: string}}
              example: {$ref: "#/components/schemas/Request"}
        row_primitives: *families

    Id: {type: string, pattern: "^[0-9a-f]{12}$"}

    Info:
      type: object
      required: [version, build, pid, uptime_seconds, ready, workers, toolchains, toolkit_help, gpus, driver, sandbox, tiers,
                 profiles, limits, answers]
      properties:
        version: {type: string}
        build:
          description: Daemons of different builds share no keys.
          $ref: "#/components/schemas/Id"
        pid: {type: integer}
        uptime_seconds: {type: integer}
        ready: {type: boolean}
        workers: {type: integer}
        toolchains:
          type: array
          items:
            type: object
            required: [path, nvrtc, nvjitlink, cccl, pch, default, id, digest, architectures]
            properties:
              path: {type: string}
              nvrtc: {$ref: "#/components/schemas/Version"}
              nvjitlink: {type: [string, "null"]}
              cpu: {type: string, description: "x86_64 or aarch64."}
              cccl: {type: string}
              pch: {type: boolean}
              default: {type: boolean}
              id:
                description: Covers NVRTC, nvJitLink and the headers that CUB reads.
                $ref: "#/components/schemas/Id"
              digest: {$ref: "#/components/schemas/Digest"}
              architectures: {type: array, items: {$ref: "#/components/schemas/Arch"}}
        toolkit_help: {type: [string, "null"], description: What is missing and how to get it.}
        gpus:
          type: array
          items:
            type: object
            required: [name, arch]
            properties: {name: {type: string}, arch: {$ref: "#/components/schemas/Arch"}}
        driver: {type: [string, "null"]}
        sandbox:
          type: object
          required: [enforced, detail]
          properties: {enforced: {type: boolean}, detail: {type: string}}
        tiers:
          type: array
          items:
            type: object
            required: [name, available]
            properties:
              name: {enum: [memory, pack, disk, shared]}
              available: {type: boolean}
              limit_bytes: {type: integer, description: Of memory and of the disk.}
              bytes: {type: integer, description: Of their records. The disk's is absent until it has been counted.}
              failed_writes: {type: integer, description: "Records that it refused or that were dropped, since the start."}
        profiles:
          type: array
          items:
            type: object
            required: [kind, arch, format, lineinfo, nvrtc, state]
            properties:
              kind: {enum: [compile, link]}
              implementation: {enum: [own, cub, any]}
              state: {enum: [warming, ready]}
        limits: {type: object, additionalProperties: {type: number}}
        answers: {type: object, additionalProperties: {type: integer}, description: "Artifacts served, by Coop-Cache."}

    Problem:
      type: object
      required: [status, code, detail]
      properties:
        status: {type: integer}
        code:
          enum: [leased, store_failed,
                 invalid_json, unauthorized, forbidden, not_found, method_not_allowed, not_acceptable,
                 linker_mismatch, no_compiler, too_large, unsupported_encoding,
                 unknown_field, duplicate_field, missing_field,
                 inapplicable_field, invalid_value, limit_exceeded, scratch_too_large, compile_failed, link_failed,
                 worker_died, internal, busy, out_of_memory, timed_out]
        detail: {type: string, minLength: 1}
        field: {type: string, description: A JSON pointer to the field at fault.}
        log: {type: string, description: The compiler's output.}
