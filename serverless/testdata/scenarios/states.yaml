- name: inject merges into its input
  crash: true
  document: |
    states:
      - {name: A, type: inject, data: {user: {name: Ada, roles: [b, c]}, n: 2}, transition: B}
      - {name: B, type: operation, actions: [{functionRef: {refName: echo, arguments: {say: {seen: '${ .user.name }'}}}}], end: true}
  input: '{"user": {"name": "Al", "age": 36, "roles": ["a", "b"]}, "n": [1]}'
  output: '{"user": {"name": "Ada", "age": 36, "roles": ["a", "b", "c"]}, "n": 2, "seen": "Ada"}'

- name: a switch takes the first condition that holds
  crash: true
  document: |
    start: Ask
    states:
      - {name: Small, type: inject, data: {size: small}, end: true}
      - {name: Large, type: inject, data: {size: large}, end: true}
      - {name: Ask, type: operation, actions: [{functionRef: {refName: echo, arguments: {say: {n: 11}}}}], transition: Sort}
      - name: Sort
        type: switch
        dataConditions:
          - {condition: '${ .n < 0 }', end: true}
          - {condition: '${ fn:large }', transition: {nextState: Large}}
          - {condition: '.n > 0', transition: Small}
        defaultCondition: {end: true}
  output: '{"n": 11, "size": "large"}'

- name: a switch loops until its default
  document: |
    states:
      - {name: Test, type: switch, dataConditions: [{condition: '.n < 100', transition: Grow}], defaultCondition: {end: true}}
      - {name: Grow, type: operation, actions: [{functionRef: double, actionDataFilter: {toStateData: .n}}], transition: Test}
  input: '{"n": 3}'
  output: '{"n": 192}'
  calls: []

- name: a condition must be a boolean
  document: |
    states: [{name: Test, type: switch, dataConditions: [{condition: .missing, end: true}], defaultCondition: {end: true}}]
  fails: 'state "Test": states[0].dataConditions[0].condition: bad data: the expression must give true or false, not null'

- name: sleep
  crash: true
  document: |
    states:
      - {name: A, type: operation, actions: [{functionRef: {refName: echo, arguments: {say: {a: 1}}}}], transition: Wait}
      - {name: Wait, type: sleep, duration: P1DT1M, transition: B}
      - {name: B, type: operation, actions: [{functionRef: {refName: echo, arguments: {say: {b: '${ .a + 1 }'}}}}], end: true}
  output: '{"a": 1, "b": 2}'
  calls: [0, 86460]

- name: sequential actions see earlier results
  crash: true
  document: |
    states:
      - name: A
        type: operation
        actions:
          - functionRef: {refName: echo, arguments: {say: {a: '${ .n + 1 }'}}}
            sleep: {before: PT10S, after: PT5S}
          - {condition: '${ .a > 100 }', functionRef: {refName: echo, arguments: {fail: Never}}, sleep: {before: PT1H}}
          - functionRef: {refName: remote, arguments: {say: ['${ .a }', plain, {deep: '${ $CONST.limit }'}]}}
        end: true
  input: '{"n": 1}'
  output: '{"n": 1, "a": 2, "elsewhere": [2, "plain", {"deep": 10}]}'
  calls: [10, 15]

- name: parallel actions merge in the order written
  crash: true
  document: |
    states:
      - name: A
        type: operation
        actionMode: parallel
        actions:
          - functionRef: {refName: echo, arguments: {seconds: 1, say: {last: first, all: [first]}}}
          - functionRef: {refName: echo, arguments: {say: {last: second, all: [second], saw: '${ .last }'}}}
        end: true
  output: '{"last": "second", "all": ["first", "second"], "saw": null}'
  calls: [0, 0]

- name: each branch has its own copy of the data
  crash: true
  document: |
    states:
      - name: A
        type: parallel
        branches:
          - name: Slow
            actions:
              - {sleep: {before: PT9S}, functionRef: {refName: echo, arguments: {say: {slow: '${ .n }', order: [slow]}}}}
          - name: Quick
            actions:
              - functionRef: {refName: echo, arguments: {say: {n: 5, order: [quick]}}}
              - {functionRef: double, actionDataFilter: {toStateData: .quick}}
        end: true
  input: '{"n": 1}'
  output: '{"n": 5, "slow": 1, "quick": 10, "order": ["slow", "quick"]}'
  calls: [0, 9]

- name: atLeast keeps only the branches that completed
  crash: true
  document: |
    states:
      - name: A
        type: parallel
        completionType: atLeast
        numCompleted: "2"
        branches:
          - {name: One, actions: [{sleep: {before: PT20S}, functionRef: {refName: echo, arguments: {say: {one: 1}}}}]}
          - name: Two
            actions:
              - functionRef: {refName: echo, arguments: {say: {two: half}}}
              - {sleep: {before: PT30S}, functionRef: {refName: echo, arguments: {say: {two: 2}}}}
          - {name: Three, actions: [{sleep: {before: PT10S}, functionRef: {refName: echo, arguments: {say: {three: 3}}}}]}
        transition: Linger
      - {name: Linger, type: sleep, duration: PT1M, end: true}
  output: '{"one": 1, "three": 3}'
  calls: [0, 10, 20]
  takes: 80

- name: foreach keeps the order and the repeats of its items
  crash: true
  document: |
    states:
      - name: A
        type: foreach
        inputCollection: ${ .waits }
        iterationParam: wait
        outputCollection: ${ .out.all }
        actions:
          - functionRef: {refName: echo, arguments: {seconds: '${ .wait }', say: '${ .wait + .base }'}}
        end: true
  input: '{"waits": [1, 0, 0], "base": 10, "out": {"all": [10]}}'
  output: '{"waits": [1, 0, 0], "base": 10, "out": {"all": [10, 11, 10, 10]}}'
  calls: [0, 0, 0]

- name: foreach in batches
  document: |
    states:
      - name: A
        type: foreach
        inputCollection: '[3, 1, 1, 2, 1]'
        batchSize: 2
        actions: [{functionRef: {refName: echo, arguments: {seconds: '${ .item }', say: dropped}}}]
        end: true
  output: '{}'
  calls: [0, 0, 3, 3, 5]

- name: foreach in sequence merges the results of an iteration
  crash: true
  document: |
    states:
      - name: A
        type: foreach
        mode: sequential
        inputCollection: .items
        outputCollection: .out
        actions:
          - {functionRef: {refName: echo, arguments: {say: '${ .item }'}}, actionDataFilter: {toStateData: .n}, sleep: {after: PT2S}}
          - {functionRef: double, actionDataFilter: {toStateData: .twice}}
        stateDataFilter: {output: .out}
        end: true
  input: '{"items": [1, 2]}'
  output: '[{"n": 1, "twice": 2}, {"n": 2, "twice": 4}]'
  calls: [0, 2]

- name: an iteration passes only its own data
  document: |
    states: [{name: A, type: foreach, inputCollection: .items, outputCollection: .out, actions: [{functionRef: mirror}], end: true}]
  input: '{"items": [7]}'
  output: '{"items": [7], "out": [{"given": {"item": 7}}]}'

- name: foreach over nothing makes an empty list
  document: |
    states: [{name: A, type: foreach, inputCollection: '[]', outputCollection: .out, actions: [{functionRef: echo}], end: true}]
  output: '{"out": []}'

- name: foreach over more items than the engine has open timers
  cached: true
  document: |
    states:
      - name: A
        type: foreach
        inputCollection: '[range(2100)]'
        iterationParam: n
        outputCollection: .out
        actions: [{functionRef: double, sleep: {before: PT1S}}]
        stateDataFilter: {output: '.out | add'}
        end: true
  output: '4407900'
  takes: 5

- name: foreach needs a list
  document: |
    states: [{name: A, type: foreach, inputCollection: .items, actions: [], end: true}]
  fails: 'states[0].inputCollection: bad data: the expression must give a list, not null'

- name: foreach adds only to a list
  document: |
    states: [{name: A, type: foreach, inputCollection: '[1]', outputCollection: .out, actions: [], end: true}]
  input: '{"out": "text"}'
  fails: 'states[0].outputCollection: bad data: it must select a list, not text'

- name: states as an object, with a lone action
  document: |
    start: {stateName: second}
    states:
      first: {type: inject, data: {done: true}, end: true}
      second: {type: operation, actions: {functionRef: mirror}, transition: first}
  input: '{"n": 1}'
  output: '{"n": 1, "given": {"n": 1}, "done": true}'
