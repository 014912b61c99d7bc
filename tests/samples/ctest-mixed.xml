<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="(empty)"
	tests="6"
	failures="1"
	disabled="1"
	skipped="2"
	hostname=""
	time="0"
	timestamp="2026-12-25T13:40:16"
	>
	<testcase name="tokenizer" classname="tokenizer" time="0.00627984" status="run">
		<system-out>[NON-XML-CHAR-0x1B][32mok[NON-XML-CHAR-0x1B][0m [NON-UTF-8-BYTE-0xFF] &lt;a&gt;
</system-out>
	</testcase>
	<testcase name="sampler" classname="sampler" time="0.00446922" status="run">
		<system-out></system-out>
	</testcase>
	<testcase name="rope" classname="rope" time="0.00455785" status="fail">
		<failure message=""/>
		<system-out>mismatch
</system-out>
	</testcase>
	<testcase name="gpu" classname="gpu" time="0.00378104" status="notrun">
		<skipped message="SKIP_RETURN_CODE=77"/>
		<system-out></system-out>
	</testcase>
	<testcase name="slow" classname="slow" time="0" status="disabled">
		<system-out>Disabled</system-out>
	</testcase>
	<testcase name="unbuilt" classname="unbuilt" time="0" status="notrun">
		<skipped message="Unable to find executable"/>
		<system-out>Unable to find executable: no-such-program</system-out>
	</testcase>
</testsuite>
