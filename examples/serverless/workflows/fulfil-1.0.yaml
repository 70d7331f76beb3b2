id: fulfil
version: "1.0"
specVersion: "0.8"
description: Packs each item of an order, and then ships it.
functions:
  - name: pack
  - name: ship
states:
  - name: Pack
    type: foreach
    inputCollection: ${ .items }
    outputCollection: ${ .parcels }
    mode: sequential
    actions:
      - functionRef: pack
    transition: Ship
  - name: Ship
    type: operation
    actions:
      - functionRef:
          refName: ship
          arguments: {courier: Steady, parcels: "${ .parcels }"}
        actionDataFilter: {toStateData: "${ .tracking }"}
    stateDataFilter: {output: "${ {tracking} }"}
    end: true
