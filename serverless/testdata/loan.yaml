# The same document as loan.json.
id: loan
version: "1.2"
specVersion: "0.8"
description: |
  Décide a loan 🏦
  and/or refuse it.
constants:
  ceiling: 18446744073709551617
  rate: 0.5
  months: 12
  since: 2026-01-31
  country: NO
functions:
  - name: score
    operation: https://example.com/bureau.json#score
    metadata: {activity: credit-score, queue: python, owner: risk}
states:
  - name: Gather facts
    type: parallel
    branches:
      - name: Bureau
        actions:
          - functionRef: &score
              refName: score
              arguments: {bureau: first}
          - functionRef:
              <<: *score
              arguments: {bureau: second}
      - name: Identity
        actions:
          - {name: Verify, subFlowRef: identity-check}
    transition: Cool off
  - name: Cool off
    type: sleep
    duration: PT1H
    end: true
