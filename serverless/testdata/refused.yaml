id: unsupported
specVersion: "0.7" #! specVersion: must be 0.8
expressionLang: jsonpath #! expressionLang: must be jq
events: [] #! events: events are not supported
auth: [] #! auth: auth is not supported
secrets: [key] #! secrets: secrets are not supported
dataInputSchema: schema.json #! dataInputSchema: input schemas are not supported
extensions: [] #! extensions: extensions are not supported
keepActive: true #! keepActive: keeping a run open
start: {stateName: A, schedule: R/PT1H} #! start.schedule: a schedule in the document is not supported
timeouts:
  eventTimeout: PT1S #! timeouts.eventTimeout: events are not supported
  workflowExecTimeout: {duration: PT1S, runBefore: A} #! timeouts.workflowExecTimeout.runBefore: running a state
  stateExecTimeout: {total: PT2S, single: PT1S} #! timeouts.stateExecTimeout.single: is not supported
functions:
  - {name: f, authRef: basic} #! functions[0].authRef: auth is not supported
states:
  - {name: A, type: event, onEvents: []} #! states[0].type: event states are not supported
  - {name: B, type: callback} #! states[1].type: callback states are not supported
  - name: C
    type: switch
    eventConditions: [] #! states[2].eventConditions: events are not supported
    defaultCondition: {end: {continueAs: other}} #! states[2].defaultCondition.end.continueAs: continuing as
  - name: D
    type: operation
    compensatedBy: C #! states[3].compensatedBy: compensation is not supported
    usedForCompensation: true #! states[3].usedForCompensation: compensation is not supported
    actions:
      - eventRef: {} #! states[3].actions[0].eventRef: events are not supported
      - functionRef: {refName: f, selectionSet: "{ id }"} #! states[3].actions[1].functionRef.selectionSet: GraphQL
    transition:
      nextState: A
      compensate: true #! states[3].transition.compensate: compensation is not supported
      produceEvents: [] #! states[3].transition.produceEvents: events are not supported
---
id: elsewhere
functions: https://example.com/functions.json #! functions: a URL or file is never read
errors: errors.json #! errors: a URL or file is never read
retries: retries.json #! retries: a URL or file is never read
constants: constants.json #! constants: a URL or file is never read
timeouts: timeouts.json #! timeouts: a URL or file is never read
states: [{name: A, type: operation, actions: [{functionRef: f, retryRef: r, retryableErrors: [e]}], end: true}]
---
document: {dsl: 1.0.0} #! this is the 1.0 form
do: []
---
states: [] #! id: is required #! states: must not be empty
---
id: ${ .id } #! id: cannot be an expression
key: k #! key: cannot be given with id
version: 1.10 #! version: must be text, not a number; put it in quotes
states: #! start: is required when states is an object
  a: {type: inject, data: {}, end: true}
  b: {type: inject, data: {}, end: true}
---
id: mistaken
colour: red #! colour: is not a key that Serverless Workflow 0.8 has here
start: Nowhere #! start: no state is named "Nowhere"
autoRetries: "no" #! autoRetries: must be true or false, not text
functions:
  - {name: f}
  - {name: f} #! functions[1].name: another function is named "f"
  - {name: g, type: soap} #! functions[2].type: must be rest or
  - {name: e, type: expression} #! functions[3].operation: is required
  - {name: " "} #! functions[4].name: must be 1 to 255 bytes
errors: [{name: E}]
retries:
  - name: R
    delay: P1M #! retries[0].delay: "P1M" has months or years
    increment: PT #! retries[0].increment: "PT" is not an ISO 8601 duration
    maxDelay: PT0S #! retries[0].maxDelay: must be longer than zero
    multiplier: 0.5 #! retries[0].multiplier: must be a number from 1 to 1000, not 0.5
    maxAttempts: 2.5 #! retries[0].maxAttempts: must be a whole number
    jitter: 2 #! retries[0].jitter: must be a number from 0 to 1
states:
  - {name: A, type: delay} #! states[0].type: must be operation, switch
  - {name: A, type: sleep, duration: P99999D, end: true} #! states[1].name: another state is named "A" #! states[1].duration: "P99999D" is over 100 years
  - {type: sleep, duration: -PT1S} #! states[2].name: is required #! states[2].duration: "-PT1S" is not #! states[2]: needs a transition or an end
  - 7 #! states[3]: must be an object, not a number
  - name: Inject
    type: inject
    data: {a: ["${ .b }"]} #! states[4].data.a[0]: injected data is not evaluated
    timeouts: {actionExecTimeout: PT1S} #! states[4].timeouts.actionExecTimeout: is not a key
    stateDataFilter:
      input: ${ .a | } #! states[4].stateDataFilter.input: the expression is not jq
      output: ${ } #! states[4].stateDataFilter.output: the expression is empty
    transition: A #! states[4]: needs a transition or an end, and not both
    end: true
  - name: Switch #! states[5].defaultCondition: is required
    type: switch
    end: true #! states[5].end: is not a key
    dataConditions:
      - {condition: "fn:f", end: true} #! states[5].dataConditions[0].condition: fn: needs a function whose type is expression
      - {condition: "fn:h", end: true} #! states[5].dataConditions[1].condition: no function is named "h"
      - {condition: nonesuch(1), end: true} #! states[5].dataConditions[2].condition: the expression is not jq: function not defined
      - {transition: Z} #! states[5].dataConditions[3].condition: is required #! states[5].dataConditions[3].transition: no state is named "Z"
  - name: Operation
    type: operation
    actionMode: together #! states[6].actionMode: must be sequential or parallel
    onErrors:
      - {end: true} #! states[6].onErrors[0]: needs errorRef or errorRefs
      - {errorRefs: [E, F], end: true} #! states[6].onErrors[1].errorRefs[1]: no error is named "F"
    actions:
      - {} #! states[6].actions[0]: needs a functionRef or a subFlowRef
      - functionRef: h #! states[6].actions[1].functionRef: no function is named "h"
      - functionRef: {refName: f, arguments: {to: "Dear ${ .name }"}} #! states[6].actions[2].functionRef.arguments.to: an expression must be the whole value
      - {functionRef: f, retryRef: R} #! states[6].actions[3].retryRef: has no effect without retryableErrors
      - {functionRef: f, retryableErrors: [E]} #! states[6].actions[4].retryableErrors: has no effect without a retryRef
      - {functionRef: f, nonRetryableErrors: [E]} #! states[6].actions[5].nonRetryableErrors: has no effect unless autoRetries
      - {functionRef: {refName: f, invoke: async}, retryRef: R} #! states[6].actions[6].retryRef: has no effect, since
      - {functionRef: {refName: e, invoke: async}} #! states[6].actions[7].functionRef.invoke: an expression has no effect
      - {functionRef: f, actionDataFilter: {useResults: false, results: .a}} #! states[6].actions[8].actionDataFilter.results: has no effect
      - {subFlowRef: {workflowId: w, onParentComplete: continue}} #! states[6].actions[9].subFlowRef.onParentComplete: has no effect
      - {functionRef: f, retryRef: S, retryableErrors: [E]} #! states[6].actions[10].retryRef: no retry is named "S"
    end: true
  - {name: Some, type: parallel, branches: [{name: B, actions: []}], completionType: atLeast, numCompleted: 2, end: true} #! states[7].numCompleted: must be a number from 1 to 1
  - {name: All, type: parallel, branches: [], numCompleted: 1, end: true} #! states[8].branches: must not be empty #! states[8].numCompleted: has no effect
  - {name: Each, type: foreach, actions: [], mode: sequential, batchSize: 2, end: true} #! states[9].inputCollection: is required #! states[9].batchSize: has no effect
---
id: automatic
autoRetries: true
functions: [{name: f}]
errors: [{name: E}]
states:
  - {name: A, type: operation, actions: [{functionRef: f, retryableErrors: [E]}], end: true} #! states[0].actions[0].retryableErrors: has no effect when autoRetries is true
