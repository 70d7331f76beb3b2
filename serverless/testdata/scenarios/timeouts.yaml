- name: an action's bounds each attempt
  document: |
    timeouts: {actionExecTimeout: PT5S}
    retries: [{name: R, delay: PT1S, maxAttempts: 2}]
    states:
      - name: A
        type: operation
        actions: [{functionRef: {refName: echo, arguments: {seconds: 60}}, retryRef: R, retryableErrors: [Late]}]
        onErrors: [{errorRef: Late, transition: B}]
        end: true
      - {name: B, type: operation, timeouts: {actionExecTimeout: PT1M}, actions: [{functionRef: {refName: echo, arguments: {seconds: 7, say: {b: 1}}}}], end: true}
  output: '{"b": 1}'
  calls: [0, 6, 11]

- name: a state's includes its retries
  crash: true
  document: |
    autoRetries: true
    states:
      - name: A
        type: operation
        timeouts: {stateExecTimeout: {total: PT5S}}
        actions:
          - functionRef: {refName: echo, arguments: {say: {kept: true}}}
          - functionRef: {refName: flaky, arguments: {failures: 99}}
        onErrors: [{errorRef: Late, transition: Linger}]
        end: true
      - {name: Linger, type: sleep, duration: PT1M, end: true}
  output: '{"kept": true}'
  calls: [0, 0, 1, 3]
  takes: 65

- name: a state inherits the workflow's
  document: |
    timeouts: {stateExecTimeout: PT5S}
    states:
      - {name: A, type: sleep, duration: PT4S, transition: B}
      - {name: B, type: sleep, duration: PT1H, end: true}
  fails: 'state "B": states[1]: stateExecTimeout of 5s has passed'
  takes: 9

- name: a branch overrides its state's
  document: |
    states:
      - name: A
        type: parallel
        timeouts: {branchExecTimeout: PT20S}
        branches:
          - {name: Patient, timeouts: {branchExecTimeout: PT1H}, actions: [{functionRef: echo, sleep: {before: PT1M}}]}
          - {name: Hasty, actions: [{functionRef: echo, sleep: {before: PT1M}}]}
        end: true
  fails: 'states[0].branches[1]: branchExecTimeout of 20s has passed'
  takes: 20

- name: the workflow's interrupts, and cannot be handled
  document: |
    timeouts: {workflowExecTimeout: PT30S}
    states: [{name: A, type: sleep, duration: PT1H, onErrors: [{errorRef: Anything, end: true}], end: true}]
  fails: 'workflowExecTimeout of 30s has passed'
  takes: 30

- name: the workflow's may let a state finish
  document: |
    timeouts: {workflowExecTimeout: {duration: PT30S}}
    states: [{name: A, type: sleep, duration: PT20S, transition: A}]
  fails: 'workflowExecTimeout of 30s has passed'
  takes: 40
