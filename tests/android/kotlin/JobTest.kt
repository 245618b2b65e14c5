package dev.outbox

import android.app.job.JobInfo
import android.app.job.JobScheduler
import org.junit.Assert.assertEquals
import org.junit.Assert.assertFalse
import org.junit.Assert.assertNotNull
import org.junit.Assert.assertTrue
import org.junit.Before
import org.junit.Test
import org.robolectric.annotation.Config
import java.io.File
import java.io.RandomAccessFile
import kotlin.time.Duration.Companion.minutes
import kotlin.time.Duration.Companion.seconds

class JobTest : Phone() {
    @Test
    fun `a job with no JavaScript drains the queue, and a later start finds the results`() {
        repeat(10) { enqueue("note$it", "data" to mapOf("text" to "Zürich 📷")) }
        endProcess()
        assertEquals(emptyList<String>(), server.paths)

        val run = jobs.start()
        awaitInTime("the job to finish") { run.over }
        assertEquals(List(10) { """{"text":"Zürich 📷"}""" }, server.seen.map { it.body?.decodeToString() })
        assertEquals(emptyList<JobInfo>(), jobs.waiting)

        endProcess()
        js.connect()
        assertEquals(List(10) { "saved 📷" }, js.results().map { it.getJSONObject("response").getString("body") })
    }

    @Test
    fun `a job that outlasts a reboot is armed before the enqueue answers`() {
        enqueue("a")
        val job = jobs.waiting.single()
        assertTrue(job.isPersisted)
        assertEquals(0, job.minLatencyMillis)
        assertEquals(JobInfo.NETWORK_TYPE_ANY, job.network)
        assertEquals(
            "android.permission.BIND_JOB_SERVICE",
            app.packageManager.getServiceInfo(job.service, 0).permission,
        )
    }

    @Test
    fun `with the app open a request goes at once, and its job is then given back`() {
        openApp()
        enqueue("a")
        awaitState("a", "completed")
        awaitInTime("the job to be cancelled") { jobs.waiting.isEmpty() }
    }

    @Test
    fun `a start keeps the job that is armed, and replaces one that a force stop took`() {
        enqueue("a")
        endProcess()
        js.connect()
        js.rows()
        settle()
        assertEquals(1, jobs.scheduled.size)

        endProcess()
        jobs.held.clear()
        js.connect()
        js.rows()
        await("a new job") { jobs.waiting.size == 1 }
    }

    @Test
    fun `a stopped job gives no result, and the next goes on from the accepted parts`() {
        server.hold("/part2")
        enqueue("video", *inParts(2))
        val first = jobs.start()
        await("one part to be accepted") { "/part2" in server.paths && acceptedOne() }
        first.stop()
        awaitState("video", "queued")
        assertEquals(0, js.results().size)

        server.release("/part2")
        await("another job") { jobs.waiting.singleOrNull().let { it != null && it.id != first.job.id } }
        jobs.start()
        awaitState("video", "completed")
        assertEquals(listOf("/part1", "/part2", "/part2"), server.paths.sorted())
    }

    @Test
    fun `the budget ends a run within nine minutes, with its parts kept`() {
        server.hold("/part2")
        enqueue("video", *inParts(2))
        val first = jobs.start()
        await("one part to be accepted") { "/part2" in server.paths && acceptedOne() }
        pass(8.minutes + 29.seconds)
        settle()
        assertFalse(first.over)
        assertEquals("running", state("video"))

        pass(30.seconds)
        await("the job to finish") { first.over }
        assertEquals("queued", state("video"))
        assertEquals(0, js.results().size)

        server.release("/part2")
        jobs.start()
        awaitState("video", "completed")
        assertEquals(listOf("/part1", "/part2", "/part2"), server.paths.sorted())
    }

    @Test
    fun `a successor that starts in time takes the transfer over unbroken`() {
        server.hold("/a")
        enqueue("a", "file" to file(1000).path)
        val first = jobs.start()
        await("the request") { "/a" in server.paths }
        pass(8.minutes + 31.seconds)
        await("a successor") { jobs.waiting.isNotEmpty() }
        jobs.start()
        await("the first job to finish") { first.over }
        pass(2.minutes)
        settle()
        server.release("/a")
        awaitState("a", "completed")
        assertEquals(listOf("/a"), server.paths)
    }

    @Test
    fun `leaving the app with no job stops a transfer after a grace`() {
        server.hold("/a")
        openApp()
        enqueue("a")
        await("the request") { "/a" in server.paths }
        leaveApp()
        pass(20.seconds)
        settle()
        assertEquals("running", state("a"))
        pass(5.seconds)
        awaitState("a", "queued")
        assertEquals(1, jobs.waiting.size)
    }

    @Test
    fun `the next job is armed for the time of the retry`() {
        server.busy["/a"] = 3600
        enqueue("a")
        val run = jobs.start()
        awaitInTime("the job to finish") { run.over }
        val left = js.row("a").getLong("nextAttemptAt") - System.currentTimeMillis()
        assertTrue(left > 3_000_000)
        assertEquals(left.toDouble(), jobs.waiting.single().minLatencyMillis.toDouble(), 120_000.0)

        enqueue("b", "url" to server.url("/b").replace("127.0.0.1", "localhost"))
        assertEquals(0, jobs.waiting.single().minLatencyMillis)
    }

    @Test
    @Config(sdk = [35])
    fun `a thousand enqueues make a handful of schedule calls`() {
        openApp()
        repeat(1000) {
            enqueue("n$it")
            jobs.waiting.forEach(jobs::start)
            // The queue falls idle time and again.
            if (it % 10 == 9) js.call("wait", "id" to "n$it")
            if (it % 100 == 99) pass(1.seconds)
        }
        await("all to be sent") { server.seen.size == 1000 }
        println("1,000 enqueues made ${jobs.scheduled.size} schedule calls")
        assertTrue(jobs.scheduled.size in 1..5)
    }

    @Test
    fun `a scheduler that throws costs no request, and is asked again`() {
        jobs.verdict = { throw IllegalStateException("Apps may not schedule more than 100 distinct jobs") }
        repeat(20) { enqueue("n$it") }
        assertEquals(1, jobs.scheduled.size)
        jobs.verdict = { JobScheduler.RESULT_SUCCESS }
        pass(30.seconds)
        await("a job") { jobs.waiting.size == 1 }
    }

    @Test
    fun `a job whose successor is refused asks to run again`() {
        server.busy["/a"] = 3600
        enqueue("a")
        jobs.verdict = { JobScheduler.RESULT_FAILURE }
        val run = jobs.start()
        awaitInTime("the job to finish") { run.over }
        assertEquals(listOf(run.job), jobs.waiting)
    }

    @Test
    fun `a job that cannot open the queue asks to run again`() {
        enqueue("a")
        endProcess()
        val folder = File(app.noBackupFilesDir, "outbox")
        check(folder.deleteRecursively() && folder.createNewFile())
        val run = jobs.start()
        await("the job to finish") { run.over }
        assertTrue(run.wantsReschedule)
    }

    @Test
    @Config(sdk = [35])
    fun `a large upload begun in the app gets a user-initiated job, which has no budget`() {
        beginLargeUpload()
        val run = jobs.start(jobs.waiting.single { it.isUserInitiated })
        await("its notification") { run.notification != null }
        leaveApp()
        pass(60.minutes)
        settle()
        assertFalse(run.over)

        server.release("/video")
        awaitState("video", "completed")
        assertEquals(listOf("/video"), server.paths)
        awaitInTime("the job to finish") { run.over && jobs.waiting.isEmpty() }
    }

    @Test
    @Config(sdk = [35])
    fun `a user-initiated job that is refused leaves an ordinary one`() {
        jobs.verdict = { if (it.isUserInitiated) JobScheduler.RESULT_FAILURE else JobScheduler.RESULT_SUCCESS }
        beginLargeUpload()
        assertNotNull(jobs.scheduled.singleOrNull { it.isUserInitiated })
        jobs.start()
        leaveApp()
        server.release("/video")
        awaitState("video", "completed")
    }

    @Test
    @Config(sdk = [24])
    fun `before API 34 a large upload gets an ordinary job`() {
        beginLargeUpload()
        assertEquals(1, jobs.scheduled.size)
    }

    private fun beginLargeUpload() {
        val video = file(0).apply { RandomAccessFile(this, "rw").use { it.setLength(32L shl 20) } }
        server.hold("/video")
        openApp()
        enqueue("video", "file" to video.path, "fileMode" to "reference", "timeouts" to mapOf("idleMs" to 600_000))
        await("the request") { "/video" in server.paths }
        settle()
    }

    private fun acceptedOne(): Boolean {
        js.call("outlook")
        return "attempt" in js.events
    }

    @Before
    fun subscribe() {
        js.call("subscribe", "events" to listOf("attempt"))
    }
}
