package dev.outbox

import android.app.Notification
import android.app.job.JobInfo
import android.app.job.JobParameters
import android.app.job.JobScheduler
import android.app.job.JobService
import android.net.Network
import android.os.Build
import org.robolectric.Robolectric
import org.robolectric.annotation.Implementation
import org.robolectric.annotation.Implements
import org.robolectric.annotation.RealObject
import org.robolectric.shadows.ShadowService
import org.robolectric.util.ReflectionHelpers
import java.util.concurrent.ConcurrentHashMap
import java.util.concurrent.CopyOnWriteArrayList

/** Its replacement is not in API 24. */
@Suppress("DEPRECATION")
val JobInfo.network: Int get() = networkType

/** The system's side of JobScheduler. A job starts and stops when the test says so. */
class SystemJobs {
    inner class Run(val job: JobInfo, val params: JobParameters, val service: JobService) {
        @Volatile var notification: Notification? = null

        @Volatile var wantsReschedule = false
        val over get() = running[job.id] !== this

        fun stop() {
            running.remove(job.id)
            if (!service.onStopJob(params)) held.remove(job.id)
        }
    }

    val held = ConcurrentHashMap<Int, JobInfo>()
    val running = ConcurrentHashMap<Int, Run>()
    val scheduled = CopyOnWriteArrayList<JobInfo>()
    val brokenRules = CopyOnWriteArrayList<String>()
    val waiting get() = held.values.filter { !running.containsKey(it.id) }

    @Volatile var verdict: (JobInfo) -> Int = { JobScheduler.RESULT_SUCCESS }

    fun start(job: JobInfo = waiting.single(), network: Network? = null): Run {
        val constructor = JobParameters::class.java.constructors.maxBy { it.parameterCount }
        val blanks = constructor.parameterTypes.map { ReflectionHelpers.defaultValueForType(it.name) }
        val params = constructor.newInstance(*blanks.toTypedArray()) as JobParameters
        ReflectionHelpers.setField(params, "jobId", job.id)
        if (Build.VERSION.SDK_INT >= 34) {
            ReflectionHelpers.setField(params, "mNetwork", network)
            ReflectionHelpers.setField(params, "mIsUserInitiated", job.isUserInitiated)
        }
        val type = Class.forName(job.service.className).asSubclass(JobService::class.java)
        val run = Run(job, params, Robolectric.buildService(type).create().get())
        running[job.id] = run
        check(run.service.onStartJob(params))
        return run
    }

    @Implements(className = "android.app.JobSchedulerImpl", isInAndroidSdk = false)
    class Scheduler {
        @RealObject lateinit var real: JobScheduler

        @Implementation
        fun schedule(job: JobInfo): Int = with(current) {
            if (running.containsKey(job.id)) brokenRules += "scheduled under the id of a running job"
            if (if (Build.VERSION.SDK_INT >=
                    34
                ) {
                    real.namespace == null
                } else {
                    job.id >= 0
                }
            ) {
                brokenRules += "took an id of the app's"
            }
            scheduled += job
            verdict(job).also { if (it == JobScheduler.RESULT_SUCCESS) held[job.id] = job }
        }

        @Implementation
        fun cancel(id: Int) {
            if (current.running.containsKey(id)) current.brokenRules += "cancelled a running job"
            current.held.remove(id)
        }

        @Implementation
        fun getAllPendingJobs(): List<JobInfo> = current.held.values.toList()
    }

    @Implements(JobService::class)
    class Service : ShadowService() {
        @Implementation
        fun jobFinished(params: JobParameters, wantsReschedule: Boolean) {
            val run = current.running[params.jobId] ?: return
            run.wantsReschedule = wantsReschedule
            if (!wantsReschedule) current.held.remove(params.jobId)
            current.running.remove(params.jobId)
        }

        @Implementation(minSdk = 34)
        fun setNotification(params: JobParameters, id: Int, notification: Notification, policy: Int) {
            current.running[params.jobId]?.notification = notification
        }
    }

    companion object {
        @Volatile var current = SystemJobs()
    }
}
