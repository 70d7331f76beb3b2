- name: filters
  document: |
    states:
      - name: A
        type: operation
        stateDataFilter: {input: '{order, log}', output: 'del(.order.secret)'}
        actions:
          - functionRef: mirror
            actionDataFilter: {fromStateData: '.order | {id}', results: '[.given]', toStateData: .log}
          - functionRef: {refName: mirror, arguments: {id: '${ .id }'}}
            actionDataFilter: {fromStateData: .order, results: .given.id, toStateData: '.made.on["the way"][0]'}
          - functionRef: {refName: echo, arguments: {say: {order: lost}}}
            actionDataFilter: {useResults: false}
          - functionRef: {refName: double, arguments: {n: 4}}
            actionDataFilter: {toStateData: '.log[-1].n'}
        end: true
  input: '{"order": {"id": 7, "secret": "x"}, "log": ["begun"], "dropped": true}'
  output: '{"order": {"id": 7}, "log": ["begun", {"id": 7, "n": 8}], "made": {"on": {"the way": [7]}}}'

- name: a state filter that selects nothing leaves the data
  document: |
    states: [{name: A, type: inject, data: {}, stateDataFilter: {input: .missing, output: 'select(.n > 5)'}, end: true}]
  input: '{"n": 1}'
  output: '{"n": 1}'

- name: no result changes nothing, unless it has a place
  document: |
    states:
      - name: A
        type: operation
        actions: [{functionRef: echo}, {functionRef: echo, actionDataFilter: {toStateData: .b}}]
        end: true
  input: '{"a": 1, "b": 2}'
  output: '{"a": 1, "b": null}'

- name: text with no place replaces the data
  document: |
    states: [{name: A, type: operation, actions: [{functionRef: {refName: echo, arguments: {say: hello}}}], end: true}]
  input: '{"a": 1}'
  output: '"hello"'

- name: a list does not merge into an object
  document: |
    states: [{name: A, type: operation, actions: [{functionRef: {refName: echo, arguments: {say: [1]}}}], end: true}]
  fails: 'states[0].actions[0]: bad data: cannot merge a list into an object'

- name: a place far past the end of a list
  document: |
    states: [{name: A, type: operation, actions: [{functionRef: echo, actionDataFilter: {toStateData: '.a[400000000]'}}], end: true}]
  fails: 'bad data: index 400000000 is outside a list of 0'

- name: a place must be in the data
  document: |
    states: [{name: A, type: operation, actions: [{functionRef: echo, actionDataFilter: {toStateData: '1 + 1'}}], end: true}]
  fails: 'states[0].actions[0].actionDataFilter.toStateData: bad data: invalid path'

- name: numbers are exact
  crash: true
  document: |
    states:
      - {name: A, type: inject, data: {huge: 123456789012345678901234567890, hex: 0xff}, transition: B}
      - name: B
        type: operation
        actions: [{functionRef: {refName: echo, arguments: {say: {next: '${ .id + 2 }'}}}}]
        stateDataFilter: {output: '{next, hex, huge: (.huge + 1 | tostring), whole: (1.5 * 2), part: 0.1, read: ("9007199254740993" | tonumber)}'}
        end: true
  input: '{"id": 9223372036854775805}'
  output: '{"next": 9223372036854775807, "hex": 255, "huge": "123456789012345678901234567891", "whole": 3, "part": 0.1, "read": 9007199254740993}'

- name: an integer past 64 bits is not rounded
  document: |
    states: [{name: A, type: inject, data: {n: 9223372036854775808}, end: true}]
  fails: 'the output: bad data: 9223372036854775808 does not fit in 64 bits'

- name: NaN is not data
  document: |
    states: [{name: A, type: inject, data: {}, stateDataFilter: {output: '{n: nan}'}, end: true}]
  fails: 'states[0].stateDataFilter.output: bad data: NaN is not a number that JSON has'

- name: keys are taken in order
  document: |
    states: [{name: A, type: inject, data: {}, stateDataFilter: {output: '[.[], (to_entries[].key), tojson]'}, end: true}]
  input: '{"d": 4, "b": 2, "e": 5, "a": 1, "c": 3}'
  output: '[1, 2, 3, 4, 5, "a", "b", "c", "d", "e", "{\"a\":1,\"b\":2,\"c\":3,\"d\":4,\"e\":5}"]'

- name: jq means the same with its work counted
  document: |
    states:
      - name: A
        type: inject
        data: {}
        stateDataFilter:
          output: 'def inc: . + 1; .n += 2 * 3 | .m = "<\(.n | inc)>" | .l[1 + 0] |= . * 2 | .j = (.l | join("-")) | .b = @base64 "x\(.n)"'
        end: true
  input: '{"n": 1, "l": [1, 2]}'
  output: '{"n": 7, "m": "<8>", "l": [1, 4], "j": "1-4", "b": "xNw=="}'

- name: an expression gives one value
  document: |
    states: [{name: A, type: inject, data: {l: [1, 2]}, stateDataFilter: {output: '.l[]'}, end: true}]
  fails: 'bad data: the expression gives more than one value'

- name: the input is an object
  document: |
    states: [{name: A, type: inject, data: {}, end: true}]
  input: '[1]'
  fails: 'bad data: the input must be an object, not a list'
