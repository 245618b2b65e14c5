package dev.outbox

import android.annotation.SuppressLint
import android.content.Context
import android.net.Uri
import android.os.Build
import android.os.SystemClock
import android.util.Log
import com.facebook.react.modules.network.OkHttpClientProvider
import java.io.File
import java.io.FileNotFoundException
import java.io.InputStream

/** Android as the queue sees it: the other half of kotlin_host.h. Native code calls it from any thread. */
@CalledFromNative
internal class Host @CalledFromNative constructor() {
    private val context = App.context
    private val preferences = context.getSharedPreferences("dev.outbox", Context.MODE_PRIVATE)
    private val http = HttpTransport { OkHttpClientProvider.createClient() }
    private val jobs = Jobs(context)
    private val notifier = Notifier(context)
    private val tick = Runnable { logFailure(Native::tick) }
    val network = NetworkWatch(context, http)

    @CalledFromNative
    fun queueFolder(): ByteArray = File(context.noBackupFilesDir, "outbox").path.encodeToByteArray()

    @CalledFromNative
    fun filesFolder(): ByteArray = context.filesDir.path.encodeToByteArray()

    @CalledFromNative
    fun transport(): HttpTransport = http

    @CalledFromNative
    fun savedOptions(): ByteArray = preferences.getString(OPTIONS, "{}").orEmpty().encodeToByteArray()

    @CalledFromNative
    fun saveOptions(json: ByteArray) = preferences.edit().putString(OPTIONS, json.decodeToString()).apply()

    @CalledFromNative
    fun opened() {
        App.host = this
        App.post {
            network.start()
            Native.setVisible(App.visible)
            if (!preferences.getBoolean(V9_STOPPED, false)) {
                cancelV9Work(context)
                preferences.edit().putBoolean(V9_STOPPED, true).apply()
            }
        }
    }

    @CalledFromNative
    fun close() {
        App.host = null
        App.handler.removeCallbacks(tick)
        App.post(network::stop)
    }

    @CalledFromNative
    fun openContent(uri: ByteArray): InputStream =
        context.contentResolver.openInputStream(Uri.parse(uri.decodeToString()))
            ?: throw FileNotFoundException("its provider has crashed")

    @CalledFromNative
    fun heldJobs(): LongArray = jobs.held()

    @SuppressLint("AnnotateVersionCheck") // Only C++ asks.
    @CalledFromNative
    fun hasUserInitiatedJobs(): Boolean = Build.VERSION.SDK_INT >= 34

    @CalledFromNative
    fun schedule(id: Int, wifi: Boolean, userInitiated: Boolean, dueAt: Long, delay: Long): Boolean =
        jobs.schedule(id, wifi, userInitiated, dueAt, delay)

    @CalledFromNative
    fun cancel(id: Int) = jobs.cancel(id)

    @CalledFromNative
    fun finish(id: Int, again: Boolean) = App.post { OutboxJobService.finish(id, again) }

    @CalledFromNative
    fun uptime(): Long = SystemClock.uptimeMillis()

    @CalledFromNative
    fun tickAt(uptime: Long) {
        App.handler.removeCallbacks(tick)
        App.handler.postAtTime(tick, uptime)
    }

    @CalledFromNative
    fun show(id: ByteArray, channel: ByteArray, title: ByteArray, percent: Int) =
        App.post { notifier.show(id.decodeToString(), channel.decodeToString(), title.decodeToString(), percent) }

    @CalledFromNative
    fun hide() = App.post(notifier::hide)

    companion object {
        private const val OPTIONS = "options"
        private const val V9_STOPPED = "v9Stopped"

        @JvmStatic
        @CalledFromNative
        fun warn(message: ByteArray) {
            Log.w(TAG, message.decodeToString())
        }
    }
}
