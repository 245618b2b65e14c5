package dev.outbox

import android.app.Notification
import android.app.NotificationChannel
import android.app.NotificationManager
import android.app.PendingIntent
import android.content.Context
import android.content.Intent
import android.os.Build

/** The progress notification. Without the user's permission Android drops it, and nothing else changes. */
internal class Notifier(private val context: Context) {
    private val manager = checkNotNull(context.getSystemService(NotificationManager::class.java))
    private var shownId: Int? = null

    fun show(name: String, channel: String, title: String, percent: Int) {
        val id = name.hashCode()
        if (id != shownId) hide()
        shownId = id
        val tap = Intent(context, OutboxTapActivity::class.java)
        // Not ongoing: if the process is killed, the user can swipe it away.
        val notification = builder(channel)
            .setSmallIcon(android.R.drawable.stat_sys_upload)
            .setContentTitle(title)
            .setContentText("$percent%")
            .setProgress(100, percent, false)
            .setCategory(Notification.CATEGORY_PROGRESS)
            .setOnlyAlertOnce(true)
            .setShowWhen(false)
            .setContentIntent(PendingIntent.getActivity(context, 0, tap, PendingIntent.FLAG_IMMUTABLE))
            .apply { extras.putBoolean(OURS, true) }
            .build()
        if (!OutboxJobService.attach(id, notification)) manager.notify(id, notification)
    }

    /** Also removes one that an earlier process left, whatever its id. */
    fun hide() {
        val left = manager.activeNotifications.filter { it.notification.extras.getBoolean(OURS) }.map { it.id }
        (left + listOfNotNull(shownId)).distinct().forEach(manager::cancel)
        shownId = null
    }

    private fun builder(channel: String): Notification.Builder {
        if (Build.VERSION.SDK_INT < 26) {
            @Suppress("DEPRECATION")
            return Notification.Builder(context).setPriority(Notification.PRIORITY_LOW)
        }
        if (manager.getNotificationChannel(channel) == null) {
            manager.createNotificationChannel(
                NotificationChannel(channel, "Uploads", NotificationManager.IMPORTANCE_LOW),
            )
        }
        return Notification.Builder(context, channel)
    }

    private companion object {
        const val OURS = "dev.outbox.progress"
    }
}
