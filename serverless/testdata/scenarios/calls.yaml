- name: a subflow of the newest version, and of a named one
  crash: true
  document: |
    states:
      - name: A
        type: operation
        actions:
          - {subFlowRef: child, actionDataFilter: {fromStateData: .order, toStateData: .newest}}
          - {subFlowRef: {workflowId: child, version: "1.9"}, actionDataFilter: {results: .v, toStateData: .named}}
        end: true
  others:
    - |
      id: child
      version: "1.10"
      functions: [{name: mirror}]
      states: [{name: A, type: operation, actions: [{functionRef: mirror}], end: true}]
    - |
      id: child
      version: "1.9"
      states: [{name: A, type: inject, data: {v: old}, end: true}]
  input: '{"order": {"id": 7}}'
  output: '{"order": {"id": 7}, "newest": {"id": 7, "given": {"id": 7}}, "named": "old"}'

- name: a subflow's error is retried and handled by its parent
  document: |
    retries: [{name: R, delay: PT5S, maxAttempts: 2}]
    states:
      - {name: A, type: operation, actions: [{subFlowRef: child, retryRef: R, retryableErrors: [Busy]}], onErrors: [{errorRef: Busy, transition: B}], end: true}
      - {name: B, type: inject, data: {handled: true}, end: true}
  others:
    - |
      id: child
      functions: [{name: echo}]
      states: [{name: A, type: operation, actions: [{functionRef: {refName: echo, arguments: {fail: Busy}}}], end: true}]
  output: '{"handled": true}'
  calls: [0, 5]

- name: a subflow that times out is cancelled
  document: |
    states:
      - {name: A, type: operation, timeouts: {actionExecTimeout: PT5S}, actions: [{subFlowRef: child}], onErrors: [{errorRef: Late, transition: B}], end: true}
      - {name: B, type: sleep, duration: PT1M, end: true}
  others:
    - |
      id: child
      functions: [{name: echo}]
      states: [{name: A, type: operation, actions: [{functionRef: echo, sleep: {before: PT10S}}], end: true}]
  output: '{}'
  calls: []
  takes: 65

- name: an async function holds up no state, and outlasts the last
  document: |
    states:
      - name: A
        type: parallel
        branches:
          - {name: One, actions: [{functionRef: {refName: echo, invoke: async, arguments: {seconds: 9, say: {unused: true}}}}]}
          - {name: Two, actions: [{functionRef: {refName: echo, invoke: async, arguments: {fail: Odd}}}]}
        transition: B
      - {name: B, type: operation, actions: [{functionRef: {refName: echo, arguments: {say: {b: 1}}}}], end: true}
  output: '{"b": 1}'
  calls: [0, 0, 0]
  takes: 9

- name: terminate does not wait for an async function
  document: |
    states: [{name: A, type: operation, actions: [{functionRef: {refName: echo, invoke: async, arguments: {seconds: 9}}}], end: {terminate: true}}]
  output: '{}'
  takes: 0
