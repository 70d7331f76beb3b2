package serverless_test

import (
	"fmt"

	"github.com/perdure-dev/perdure/serverless"
)

func ExampleCompile() {
	_, err := serverless.Compile([]byte(`
id: reminder
states:
  - name: Wait
    type: sleep
    duration: 3 days
    transition: Remind
  - name: Hear back
    type: callback
`))
	fmt.Println(err)
	// Output:
	// states[0].duration: "3 days" is not an ISO 8601 duration, such as PT30S or P2DT12H
	// states[0].transition: no state is named "Remind"
	// states[1].type: callback states are not supported
}
