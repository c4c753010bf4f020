<!-- For /etc/clickhouse-server/config.d on each node. -->
<clickhouse>
    <send_crash_reports><enabled>false</enabled></send_crash_reports>

    <!-- The stock level writes queries to the log, where no erasure reaches. -->
    <logger><level>warning</level></logger>
    <text_log remove="remove"/>

    <!-- These grow without end, even on an idle server. -->
    <trace_log remove="remove"/>
    <metric_log remove="remove"/>
    <asynchronous_metric_log remove="remove"/>
</clickhouse>
