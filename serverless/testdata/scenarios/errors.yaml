- name: an error transition keeps the results so far
  crash: true
  document: |
    states:
      - name: Buy
        type: operation
        actions:
          - functionRef: {refName: echo, arguments: {say: {paid: p1}}}
          - functionRef: {refName: echo, arguments: {fail: SoldOut}}
        stateDataFilter: {output: '{unreached: true}'}
        onErrors:
          - {errorRef: Busy, end: true}
          - {errorRefs: [Gone, Sold out], transition: Refund}
          - {errorRef: Anything, end: true}
        end: true
      - {name: Refund, type: operation, actions: [{functionRef: {refName: echo, arguments: {say: {refunded: '${ .paid }'}}}}], end: true}
  output: '{"paid": "p1", "refunded": "p1"}'

- name: errors match by name, by code and by wildcard
  document: |
    states:
      - {name: A, type: operation, actions: [{functionRef: {refName: echo, arguments: {fail: Busy}}}], onErrors: [{errorRef: Busy, transition: B}], end: true}
      - {name: B, type: operation, actions: [{functionRef: {refName: echo, arguments: {fail: HTTP, code: "410"}}}], onErrors: [{errorRef: Gone, transition: C}], end: true}
      - {name: C, type: operation, actions: [{functionRef: {refName: echo, arguments: {fail: SoldOut, code: "410"}}}], onErrors: [{errorRef: Gone, transition: D}], end: true}
      - {name: D, type: operation, actions: [{functionRef: {refName: echo, arguments: {fail: Odd}}}], onErrors: [{errorRef: Anything, transition: E}], end: true}
      - {name: E, type: foreach, inputCollection: .missing, actions: [], onErrors: [{errorRef: Bad data, transition: F}], end: true}
      - {name: F, type: inject, data: {reached: true}, end: true}
  output: '{"reached": true}'

- name: an unknown error fails the run
  document: |
    states: [{name: A, type: operation, actions: [{functionRef: {refName: echo, arguments: {fail: Odd}}}], onErrors: [{errorRef: Busy, end: true}], end: true}]
  fails: 'state "A": states[0].actions[0]: it went wrong'
  calls: [0]

- name: a failed branch stops the others
  crash: true
  document: |
    states:
      - name: A
        type: parallel
        branches:
          - name: Good
            actions:
              - functionRef: {refName: echo, arguments: {say: {kept: true}}}
              - {sleep: {before: PT20S}, functionRef: echo}
          - {name: Bad, actions: [{sleep: {before: PT10S}, functionRef: {refName: echo, arguments: {fail: Busy}}}]}
        onErrors: [{errorRef: Busy, transition: Linger}]
        end: true
      - {name: Linger, type: sleep, duration: PT1M, end: true}
  output: '{"kept": true}'
  calls: [0, 10]

- name: a failed iteration stops the later ones
  document: |
    states: [{name: A, type: foreach, mode: sequential, inputCollection: '["", "Odd", ""]', actions: [{functionRef: {refName: echo, arguments: {fail: '${ .item }'}}}], end: true}]
  fails: 'states[0].actions[0]: it went wrong'
  calls: [0, 0]

- name: retries multiply up to maxDelay
  crash: true
  document: |
    retries: [{name: R, delay: PT10S, multiplier: 3, maxDelay: PT1M, maxAttempts: 5}]
    states: [{name: A, type: operation, actions: [{functionRef: {refName: flaky, arguments: {failures: 3}}, retryRef: R, retryableErrors: [Busy]}], end: true}]
  output: '{"calls": 4}'
  calls: [0, 10, 40, 100]

- name: retries add an increment, and then give way to onErrors
  document: |
    retries: [{name: R, delay: PT10S, increment: PT2S, maxAttempts: "3"}]
    states:
      - name: A
        type: operation
        actions: [{functionRef: {refName: flaky, arguments: {failures: 9}}, retryRef: R, retryableErrors: [Busy]}]
        onErrors: [{errorRef: Busy, end: true}]
        transition: A
  output: '{}'
  calls: [0, 10, 22]

- name: only the listed errors are retried
  document: |
    retries: [{name: R}]
    states: [{name: A, type: operation, actions: [{functionRef: {refName: flaky, arguments: {failures: 1}}, retryRef: R, retryableErrors: [Gone]}], end: true}]
  fails: try later
  calls: [0]

- name: autoRetries has a policy of its own
  document: |
    autoRetries: true
    states: [{name: A, type: operation, actions: [{functionRef: {refName: flaky, arguments: {failures: 8}}}], end: true}]
  output: '{"calls": 9}'
  calls: [0, 1, 3, 7, 15, 31, 63, 123, 183]

- name: autoRetries leaves out nonRetryableErrors
  document: |
    autoRetries: true
    states: [{name: A, type: operation, actions: [{functionRef: {refName: flaky, arguments: {failures: 1}}, nonRetryableErrors: [Busy]}], end: true}]
  fails: try later
  calls: [0]

- name: autoRetries does not repeat an input that cannot be sent
  document: |
    autoRetries: true
    states: [{name: A, type: operation, actions: [{functionRef: {refName: echo, arguments: {say: '${ "/w==" | @base64d }'}}}], end: true}]
  fails: UTF-8
  calls: []
