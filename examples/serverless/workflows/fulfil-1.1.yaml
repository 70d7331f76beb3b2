id: fulfil
version: "1.1"
specVersion: "0.8"
description: Tries the faster courier twice before it falls back on the other.
functions:
  - name: pack
  - name: ship
errors:
  - {name: No van, code: NO_VAN}
retries:
  - {name: Twice, delay: PT0.2S, maxAttempts: 2}
states:
  - name: Pack
    type: foreach
    inputCollection: ${ .items }
    outputCollection: ${ .parcels }
    mode: sequential
    actions:
      - functionRef: pack
    transition: Ship fast
  - name: Ship fast
    type: operation
    actions:
      - functionRef:
          refName: ship
          arguments: {courier: Swift, parcels: "${ .parcels }"}
        actionDataFilter: {toStateData: "${ .tracking }"}
        retryRef: Twice
        retryableErrors: [No van]
    onErrors:
      - {errorRef: No van, transition: Ship}
    stateDataFilter: {output: "${ {tracking} }"}
    end: true
  - name: Ship
    type: operation
    actions:
      - functionRef:
          refName: ship
          arguments: {courier: Steady, parcels: "${ .parcels }"}
        actionDataFilter: {toStateData: "${ .tracking }"}
    stateDataFilter: {output: "${ {tracking} }"}
    end: true
