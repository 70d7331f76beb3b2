- name: a loop of states
  cached: true
  document: |
    states:
      - {name: A, type: inject, data: {}, transition: B}
      - {name: B, type: sleep, duration: PT0S, onErrors: [{errorRef: Anything, end: true}], transition: A}
  fails: 'runaway workflow: more than 100000 states with no wait between them'

- name: a loop of async calls
  cached: true
  document: |
    states: [{name: A, type: operation, actions: [{functionRef: {refName: echo, invoke: async}}], transition: A}]
  fails: 'runaway workflow: more than 500 async calls with no wait between them'

- name: a document that calls itself
  cached: true
  document: |
    autoRetries: true
    states: [{name: A, type: operation, actions: [{subFlowRef: main}], end: true}]
  fails: 'runaway workflow: subflows are nested more than 32 deep'

- name: an endless expression, which neither jq nor the document can catch
  cached: true
  document: |
    states: [{name: A, type: sleep, duration: PT0S, stateDataFilter: {output: 'try (def f: f; f) catch 1'}, onErrors: [{errorRef: Anything, end: true}], end: true}]
  fails: 'states[0].stateDataFilter.output: runaway workflow: more than 10000000 operations with no wait between them'

- name: a wait renews the allowance
  cached: true
  document: |
    states:
      - {name: Work, type: sleep, duration: PT1S, stateDataFilter: {output: '{n: (.n + 1), size: ("x" * 30000000 | utf8bytelength)}'}, transition: Test}
      - {name: Test, type: switch, dataConditions: [{condition: '.n < 5', transition: Work}], defaultCondition: {end: true}}
  output: '{"n": 5, "size": 30000000}'
