package dev.outbox

import android.app.job.JobInfo
import android.app.job.JobScheduler
import android.content.ComponentName
import android.content.Context
import android.os.Build
import android.os.PersistableBundle

/** JobScheduler, in the ids of core/jobs/planner.h. */
internal class Jobs(context: Context) {
    private val service = ComponentName(context, OutboxJobService::class.java)
    private val scheduler = checkNotNull(context.getSystemService(JobScheduler::class.java)).let {
        if (Build.VERSION.SDK_INT >= 34) it.forNamespace("dev.outbox") else it
    }

    /** The id and the due time of each job that is waiting or running. */
    fun held(): LongArray = scheduler.allPendingJobs
        .filter { it.service == service }
        .flatMap { listOf((it.id - FIRST_ID).toLong(), it.extras.getLong(DUE_AT)) }
        .toLongArray()

    fun schedule(id: Int, wifi: Boolean, userInitiated: Boolean, dueAt: Long, delay: Long): Boolean {
        val job = JobInfo.Builder(FIRST_ID + id, service)
            .setPersisted(true)
            .setRequiredNetworkType(if (wifi) JobInfo.NETWORK_TYPE_UNMETERED else JobInfo.NETWORK_TYPE_ANY)
            // For a job whose process died. The waits between attempts are the queue's.
            .setBackoffCriteria(30_000, JobInfo.BACKOFF_POLICY_LINEAR)
            .setExtras(PersistableBundle().apply { putLong(DUE_AT, dueAt) })
        if (delay > 0) job.setMinimumLatency(delay)
        if (userInitiated && Build.VERSION.SDK_INT >= 34) job.setUserInitiated(true)
        return scheduler.schedule(job.build()) == JobScheduler.RESULT_SUCCESS
    }

    fun cancel(id: Int) = scheduler.cancel(FIRST_ID + id)

    companion object {
        /** Before API 34 an app's jobs share one set of ids. WorkManager's are never negative. */
        const val FIRST_ID = -1_329_747_968
        private const val DUE_AT = "dueAt"
    }
}
